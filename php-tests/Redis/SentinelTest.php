<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\Loopback;
use DistLock\Support\RedisSentinel;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\SentinelBackend;
use DistLock\Tests\Harness\SharedStoreCase;

/**
 * Finding the primary and its replicas through Sentinels.
 *
 * @method SentinelBackend store()
 */
final class SentinelTest extends SharedStoreCase
{
    use DiscoveredPrimary;

    protected static function startBackend(): Backend
    {
        return new SentinelBackend(RedisSentinel::start());
    }

    /** @return array<string, array{string}> */
    public static function ends(): array
    {
        return self::cases(['kill', 'freeze']);
    }

    /** @dataProvider ends */
    public function testANewClientPassesOverTheFirstSentinelAfterIts(string $end): void
    {
        $this->store()->sentinels[0]->$end();

        $holder = self::assertEndsWithin(0.5, fn () => $this->holder($this->lock($this->lease, wait: 0)));

        self::assertTrue(SentinelBackend::isLockedOn($this->store()->servers[0], $this->key));
        Clock::sleep(1.0 + $this->lease);
        $holder->finish();
    }

    public function testAnUnknownNameAndUnreachableSentinelsAreDifferentErrors(): void
    {
        $this->beImpatient();
        $misnamed = $this->lock(dsn: $this->store()->dsn() . '-misspelt');
        $unknown = self::assertThrows(StoreException::class, $misnamed->tryAcquire(...), 'locks-misspelt');
        self::assertStringNotContainsString('refused', $unknown->getMessage());

        $port = Loopback::freePort();
        $stranded = $this->lock(dsn: "redis+sentinel://127.0.0.1:$port/locks");
        $unreachable = self::assertThrows(StoreException::class, $stranded->tryAcquire(...), "127.0.0.1:$port");
        self::assertStringContainsString('refused', $unreachable->getMessage());
    }

    public function testTheDatabaseFollowsTheName(): void
    {
        $this->lock(dsn: $this->store()->dsn() . '/3')->acquire();

        self::assertNotNull($this->store()->servers[0]->info('db3'));
        $this->assertFree();
    }

    public function testSentinelsHaveCredentialsOfTheirOwn(): void
    {
        $this->beImpatient();
        $deployment = RedisSentinel::start(sentinels: 1);
        $deployment->servers[0]->call('ACL', 'SETUSER', 'app', 'on', '>data', '~*', '&*', '+@all');
        $deployment->sentinels[0]->call('ACL', 'SETUSER', 'asker', 'on', '>named', '+@all');
        $deployment->sentinels[0]->call('ACL', 'SETUSER', 'default', '>plain');
        $dsn = (new SentinelBackend($deployment))->dsnAs('app:data');

        self::assertTrue(self::isServed($this->lock(dsn: "$dsn?sentinel_password=plain")));
        self::assertTrue(self::isServed($this->lock(dsn: "$dsn?sentinel_user=asker&sentinel_password=named")));
        self::assertThrows(StoreException::class, $this->lock(dsn: $dsn)->tryAcquire(...), 'NOAUTH');
        $wrong = $this->lock(dsn: "$dsn?sentinel_password=hunter2")->tryAcquire(...);
        $error = self::assertThrows(StoreException::class, $wrong, 'WRONGPASS');
        self::assertStringNotContainsString('hunter2', $error->getMessage());
    }

    public function testAReplicaThatTheSentinelsCallDownIsNotWaitedFor(): void
    {
        $deployment = RedisSentinel::start(replicas: 2, sentinels: 1, downAfter: 1.0);
        [, $paused, $healthy] = $deployment->servers;
        $lock = $this->lock(dsn: $deployment->dsn());
        Grant::of($lock);
        $paused->freeze();

        self::assertEndsWithin(5.0, fn () => $lock->synchronized(
            fn () => self::assertTrue(SentinelBackend::isLockedOn($healthy, $this->key)),
        ));
    }
}
