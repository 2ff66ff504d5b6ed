<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock;
use DistLock\Lease;
use DistLock\StoreException;
use DistLock\Tests\Harness\RedisCase;

/** Servers that allow only part of Redis. */
final class AclTest extends RedisCase
{
    use RestrictedUser;

    public function testTheDocumentedAclAllowsEverythingThatTheLockSends(): void
    {
        $this->assertTheLockWorksAs($this->documentedUser());

        self::assertSame([], $this->redis->call('ACL', 'LOG'));
    }

    public function testTheDocumentedAclAllowsEveryOtherKindOfLockInAnyDatabase(): void
    {
        $dsn = $this->documentedUser() . '/1';
        $reader = DistLock::shared('shared', dsn: $dsn);
        $lease = new Lease('lease', self::LONG_LEASE, dsn: $dsn);

        $reader->acquire();
        self::assertTrue($this->elsewhere(fn () => $reader->tryAcquire()));
        self::assertCount(1, $reader->inspect()['holders']);
        self::assertTrue($this->elsewhere($reader->forceRelease(...)));
        self::assertTrue(DistLock::semaphore('permits', 2, dsn: $dsn)->synchronized(fn () => true));
        self::assertTrue((new DistLock(['one', 'other'], dsn: $dsn))->synchronized(fn () => true));
        self::assertTrue($lease->tryAcquire() && $lease->extend(INF) && $lease->synchronized(fn () => true));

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
        $this->redis->call(...self::documentedAcl('distlock'), ...$furtherRules);

        return $this->dsnAs('distlock:secret');
    }
}
