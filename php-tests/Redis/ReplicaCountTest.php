<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\RedisBackend;
use DistLock\Tests\Harness\RedisCase;

/** On a plain redis:// DSN, the primary says how many replicas there are to wait for. */
final class ReplicaCountTest extends RedisCase
{
    protected function setUp(): void
    {
        parent::setUp();
        $this->beImpatient();
    }

    public function testAReplicaAttachedLaterIsWaitedForWithinASecond(): void
    {
        $lock = $this->lock();
        Grant::of($lock);

        $replica = $this->redis->startReplica();
        $replica->freeze();

        self::assertWithin(1.0 + self::TIMEOUT, fn () => !self::isServed($lock), 'the replica to be missed');
    }

    public function testTheFirstGrantAfterAnIdleSecondWaitsForAReplicaAttachedMeanwhile(): void
    {
        $lock = $this->lock();
        Grant::of($lock);
        $replica = $this->redis->startReplica();
        $replica->freeze();

        Clock::sleep(1.1);

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'replicas');
    }

    public function testAReplicaThatHasGoneIsNoLongerWaitedForAndAHoldCarriesOn(): void
    {
        $replica = $this->redis->startReplica();
        $held = $this->lock(3.0);
        $held->acquire();

        $replica->kill();

        $other = $this->lock(key: 'other');
        self::assertWithin(1.0 + self::TIMEOUT, fn () => self::isServed($other), 'service to resume');
        self::assertIsRenewed($held);
    }

    public function testEveryReplicaIsWaitedForUnlessTheDsnAsksForFewer(): void
    {
        $replicas = $this->redis->startReplicas(2);
        $replicas[0]->freeze();

        self::assertThrows(StoreException::class, $this->lock(key: 'other')->tryAcquire(...), 'replicas');
        self::assertTrue($this->lock(dsn: $this->redis->dsn() . '?replicas=1')->tryAcquire());
        self::assertTrue(RedisBackend::isLockedOn($replicas[1], $this->key));
    }

    public function testRenewalsThatAreUnderWayTogetherShareAWait(): void
    {
        ini_set('distlock.timeout', '5');
        $replica = $this->redis->startReplica();
        $locks = array_map(fn (int $n) => $this->lock(dsn: $this->store()->faultyDsn(), key: "held-$n"), range(1, 50));
        array_map(fn ($lock) => $lock->acquire(), $locks);
        $this->network()->delayReplies(0.2);
        $this->redis->call('CONFIG', 'RESETSTAT');

        Clock::waitUntil(fn () => $this->store()->callsOf('pexpire') >= 50, 'the renewals');
        Clock::waitUntil(fn () => end($locks)->remaining() > 0.8 * self::LONG_LEASE, 'the last one to count');

        self::assertLessThan(25, $this->store()->callsOf('wait'));
        $replica->stop();
    }

    public function testARefusedWaitIsLoggedOnceAndTheLockWorks(): void
    {
        $replica = $this->redis->startReplica();
        $this->redis->call('ACL', 'SETUSER', 'default', '-wait');
        $this->captureLog();
        $lock = $this->lock($this->lease);

        foreach (range(1, 3) as $connection) {
            $lock->synchronized(fn () => self::assertIsRenewed($lock));
            $this->redis->call('CLIENT', 'KILL', 'TYPE', 'normal');
        }

        self::assertCount(1, $this->log());
        self::assertStringContainsString('WAIT', $this->log()[0]);
        $replica->stop();
    }

    public function testWithoutReplicasTheCountCostsNoRoundTripEvenWhenItIsStale(): void
    {
        $lock = $this->warmFaultyLock();
        Clock::sleep(1.1);
        $this->network()->countRequestsWith('');

        Grant::of($lock);

        self::assertSame(2, $this->network()->requests());
    }
}
