<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\DeadlockException;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Channel;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\RedisCase;

/** How connections are addressed, made, kept and replaced. */
final class ConnectionTest extends RedisCase
{
    protected function serverArguments(): array
    {
        // Relative to the server's directory.
        return ['--unixsocket', 'redis.sock'];
    }

    public function testAUnixSocketReachesTheSameLocks(): void
    {
        $lock = $this->lock($this->lease, dsn: "redis://{$this->redis->directory->path}/redis.sock");
        $lock->acquire();

        $this->assertOutlastsItsLease($lock);
        self::assertHandsOver($lock, $this->waiter($lock));
    }

    public function testAPercentEncodedPasswordAuthenticatesAndAMissingOneIsNamed(): void
    {
        $this->redis->call('CONFIG', 'SET', 'requirepass', 'p@ss/w:rd%?');

        self::assertTrue($this->lock(dsn: $this->dsnAs(':' . rawurlencode('p@ss/w:rd%?')))->tryAcquire());
        self::assertThrows(StoreException::class, $this->lock(key: 'other')->tryAcquire(...), 'NOAUTH');
    }

    public function testADatabaseThatDoesNotExistIsAnError(): void
    {
        $lock = $this->lock(dsn: $this->redis->dsn() . '/99');

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'out of range');
        self::assertSame([], $this->traces());
    }

    public function testARefusedConnectionNamesTheAddressAndTheCause(): void
    {
        $this->redis->kill();

        $error = self::assertThrows(StoreException::class, $this->lock()->tryAcquire(...), 'refused');

        self::assertStringContainsString("127.0.0.1:{$this->redis->port}", $error->getMessage());
    }

    public function testTheDsnsTimeoutOverridesTheSetting(): void
    {
        ini_set('distlock.timeout', '20');
        $acquire = $this->lock(dsn: $this->redis->dsn() . '?timeout=0.3')->tryAcquire(...);
        $this->redis->freeze();

        self::assertEndsWithin(0.3, fn () => self::assertThrows(StoreException::class, $acquire));
    }

    public function testASlowServerWithinTheTimeoutIsWaitedFor(): void
    {
        $lock = $this->warmFaultyLock();
        $this->network()->delayReplies(1.2);

        self::assertTrue($lock->tryAcquire());

        $this->network()->heal();
    }

    public function testANestedWaitUnderAnotherSpellingOfTheHostIsADeadlock(): void
    {
        $this->lock()->acquire();

        $alias = $this->lock(dsn: "redis://localhost:{$this->redis->port}");

        self::assertEndsWithin(0, fn () => self::assertThrows(DeadlockException::class, $alias->acquire(...)));
    }

    public function testConstructingDoesNotConnectAndNewObjectsShareAConnection(): void
    {
        $this->faultyLock()->isHeld();
        self::assertSame(0, $this->network()->connections());

        foreach (range(1, 50) as $round) {
            Grant::of($this->faultyLock());
        }
        self::assertSame(1, $this->network()->connections());
    }

    public function testAProcessThatWaitsAndRenewsUsesThreeConnections(): void
    {
        $this->holder();
        // A renewal that is unanswered for a twentieth of its lease opens another.
        $lease = 6.0;
        foreach (range(1, 5) as $number) {
            $this->lock($lease, dsn: $this->store()->faultyDsn(), key: "renewed-$number")->acquire();
            self::assertFalse($this->faultyLock()->tryAcquire($lease / 10));
        }

        self::assertSame(3, $this->network()->connections());
    }

    public function testThePoolIsBoundedAndEvictionDoesNotHurtAHold(): void
    {
        $held = $this->lock($this->lease);
        $held->acquire();

        foreach (range(1, 60) as $number) {
            Grant::of($this->lock(dsn: $this->redis->dsn() . "?prefix=tenant$number:"));
        }

        // Sixteen in the pool, the hold's two, and the one that asks.
        self::assertWithin(0, fn () => $this->statistic('connected_clients') <= 19, 'connections to close');
        $this->assertOutlastsItsLease($held);
        $held->release();
        $this->assertFree();
    }

    public function testAChildDoesNotKeepItsKilledParentsConnectionsOpen(): void
    {
        $parent = $this->fork(function (Channel $test): void {
            Grant::of($this->lock());
            if (pcntl_fork() === 0) {
                $test->send();
            }
            $test->receive();
        });
        $parent->receive();

        $parent->kill();

        self::assertWithin(0, fn () => $this->statistic('connected_clients') === 1, 'the connection to close');
        $parent->send();
    }

    public function testAConnectionThatTheServerClosedAsIdleStillReleases(): void
    {
        $this->redis->call('CONFIG', 'SET', 'timeout', 1);

        $this->lock()->synchronized(
            fn () => Clock::waitUntil(fn () => $this->statistic('connected_clients') === 1, 'the idle timeout'),
        );

        $this->assertFree();
    }

    /** @return array<string, array{string}> */
    public static function ends(): array
    {
        return self::cases(['crash', 'freeze']);
    }

    /** @dataProvider ends */
    public function testAnUnlimitedWaitEndsInAnErrorAfterTheServers(string $end): void
    {
        $this->beImpatient();
        $this->holder();
        $acquire = $this->lock(wait: INF)->acquire(...);
        $waiter = $this->queued(fn () => self::assertThrows(StoreException::class, $acquire)->getKeys());

        $this->store()->$end();

        // A waiter speaks to the server once a second.
        self::assertSame([$this->key], self::assertEndsWithin(1.0 + self::TIMEOUT, $waiter->result(...)));
    }
}
