<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\RedisCase;

/** Servers that allow only part of Redis. */
final class AclTest extends RedisCase
{
    public function testTheDocumentedAclAllowsEverythingThatTheLockSends(): void
    {
        $this->assertTheLockWorksAs($this->documentedUser());

        self::assertSame([], $this->redis->call('ACL', 'LOG'));
    }

    /** @return array<string, list<string>> */
    public static function restrictions(): array
    {
        return [
            'channels' => ['resetchannels'],
            'SUBSCRIBE' => ['-subscribe'],
            'PUBLISH' => ['-publish'],
            'TIME' => ['-time'],
        ];
    }

    /** @dataProvider restrictions */
    public function testTheLockWorksUnderTheDocumentedAclWithout(string $rule): void
    {
        $this->assertTheLockWorksAs($this->documentedUser($rule));
    }

    public function testTheLockWorksUnderAnApplicationsPrefixWithNoChannelsOrAdministration(): void
    {
        $denied = ['-@dangerous', '-script', '-time', '-config', '-info', '-client'];
        $this->redis->call('ACL', 'SETUSER', 'app', 'on', '>secret', '~app:*', 'resetchannels', '+@all', ...$denied);

        $this->assertTheLockWorksAs($this->dsnAs('app:secret') . '?prefix=app:');
    }

    public function testWaitersWithoutChannelsBackOff(): void
    {
        $dsn = $this->documentedUser('resetchannels');
        $this->holder();
        $this->redis->call('CONFIG', 'RESETSTAT');

        self::assertFalse($this->lock(dsn: $dsn)->tryAcquire(1.0));

        self::assertLessThan(60, $this->statistic('total_reads_processed'));
    }

    public function testAReleaserWithoutChannelsStillLetsASubscribedWaiterIn(): void
    {
        $lock = $this->lock(dsn: $this->documentedUser('resetchannels'));
        $lock->acquire();

        self::assertHandsOver($lock, $this->waiter(), 1.0);
    }

    public function testDeniedScriptsAreAnErrorThatNamesTheCommand(): void
    {
        $lock = $this->lock(dsn: $this->documentedUser('-evalsha', '-eval'));

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'eval');
    }

    public function testKeysOutsideTheUsersPrefixAreAnErrorNotBusy(): void
    {
        $lock = $this->lock(dsn: $this->documentedUser() . '?prefix=elsewhere:');

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'NOPERM');
    }

    /** Runs the line that the documentation publishes, and gives the DSN of its user. */
    private function documentedUser(string ...$furtherRules): string
    {
        $lines = preg_grep('/^ACL SETUSER distlock /', (array) file(dirname(__DIR__, 2) . '/docs/redis.md'));
        self::assertCount(1, $lines);
        $this->redis->call(...explode(' ', trim(current($lines))), ...$furtherRules);

        return $this->dsnAs('distlock:secret');
    }

    private function assertTheLockWorksAs(string $dsn): void
    {
        $lock = $this->lock($this->lease, dsn: $dsn);
        $lock->acquire();
        $fence = $lock->fence();
        $lock->synchronized(fn () => $lock->extend($this->lease));
        self::assertFalse($this->elsewhere(fn () => $lock->tryAcquire(0.05)));
        $this->waiter($lock)->kill();
        $waiters = [$this->waiter($lock), $this->waiter($lock)];
        Clock::sleep(1.3 * $this->lease);

        $first = self::assertHandsOver($lock, $waiters[0], 1.0);

        self::assertGreaterThan($fence, $first->fence);
        self::assertGreaterThan($first->fence, $waiters[1]->result()->fence);
        self::assertSame([], $this->traces());
    }
}
