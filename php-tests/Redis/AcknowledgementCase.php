<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use Closure;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Channel;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\RedisDeployment;
use DistLock\Tests\Harness\SharedStoreCase;

/**
 * Where a primary has a replica, a grant counts only once the replica has it.
 *
 * @method RedisDeployment store()
 */
abstract class AcknowledgementCase extends SharedStoreCase
{
    protected function setUp(): void
    {
        parent::setUp();
        $this->beImpatient();
    }

    public function testAnAcquireWaitsForASlowReplica(): void
    {
        ini_set('distlock.timeout', '5');
        $replica = $this->pauseReplica();
        $client = $this->fork(fn () => Grant::of($this->lock()));
        Clock::waitUntil(fn () => $this->traces() !== [], 'the primary to grant');
        Clock::sleep(0.2);

        $resumed = Clock::now();
        $replica->resume();

        self::assertGreaterThan($resumed, $client->result()->at);
    }

    public function testAPausedReplicaFailsAndUndoesTheGrantUntilItIsBack(): void
    {
        $lock = $this->lock();
        Grant::of($lock);
        $replica = $this->pauseReplica();

        self::assertEndsWithin(self::TIMEOUT, fn () => $this->assertFallsShort($lock->tryAcquire(...)));

        self::assertFalse($lock->isHeld());
        $this->assertUndone();
        $replica->resume();
        self::assertWithin(1.0, fn () => self::isServed($lock), 'service to resume');
        $this->assertFree();
    }

    public function testARetryThatFindsItsOwnGrantStillNeedsTheReplica(): void
    {
        $lock = $this->warmFaultyLock();
        $this->pauseReplica();
        $this->network()->dropReplyTo($this->key, cut: true);

        $this->assertFallsShort($lock->tryAcquire(...));

        self::assertSame(0, $this->network()->armedFaults(), 'The fault did not strike');
    }

    public function testAHandOffThatTheReplicaLacksIsNoGrant(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        // Without a replica, a waiter with such a lease would start on the wake-up alone.
        $waiter = $this->queued(function (Channel $test): void {
            $this->assertFallsShort(fn () => $this->lock(2.0)->synchronized(self::neverRuns()));
            $test->send();
            $test->receive();
        });
        $this->pauseReplica();

        $lock->release();

        $waiter->receive();
        $this->assertUndone();
    }

    public function testRenewalsThatTheReplicaLacksDoNotKeepTheHold(): void
    {
        $lock = $this->lock($this->lease);
        $lock->acquire();

        $this->pauseReplica();

        self::assertLostWithin($this->lease, $lock);
    }

    public function testAnExtensionThatTheReplicaLacksDoesNotCount(): void
    {
        $lock = $this->lock(self::LONG_LEASE / 2, renew: false);
        $lock->acquire();
        $this->pauseReplica();

        $this->assertFallsShort(fn () => $lock->extend(self::LONG_LEASE));

        self::assertLessThan(self::LONG_LEASE / 2, $lock->remaining());
    }

    public function testAHoldSurvivesAPauseOfTheReplicaShorterThanTwoThirdsOfItsLease(): void
    {
        $lease = 3 * $this->lease;
        $lock = $this->lock($lease);
        $lock->acquire();

        $replica = $this->pauseReplica();
        Clock::sleep($lease / 2);
        $replica->resume();

        self::assertIsRenewed($lock);
    }

    public function testWithZeroReplicasInTheDsnAPausedOneMakesNoDifference(): void
    {
        $lock = $this->lock($this->lease, dsn: $this->store()->dsn() . '?replicas=0');
        $this->pauseReplica();

        $lock->acquire();

        self::assertIsRenewed($lock);
        self::assertHandsOver($lock, $this->waiter($lock));
    }

    public function testTheDsnCanDemandMoreReplicasThanThereAre(): void
    {
        Grant::of($this->lock(dsn: $this->store()->dsn() . '?replicas=1'));

        $this->assertFallsShort($this->lock(dsn: $this->store()->dsn() . '?replicas=2')->tryAcquire(...));

        $this->assertUndone();
    }

    public function testWhereReplicasAreDemandedARefusedWaitIsAnErrorThatNamesIt(): void
    {
        $this->store()->callEach('ACL', 'SETUSER', 'hasty', 'on', '>secret', '~*', '&*', '+@all', '-wait');
        $lock = $this->lock(dsn: $this->demandingReplicas($this->store()->dsnAs('hasty:secret')));

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'WAIT');

        $this->assertUndone();
    }

    /** Where the topology lists the replicas, that is the default. */
    protected function demandingReplicas(string $dsn): string
    {
        return $dsn;
    }

    private function pauseReplica(): RedisServer
    {
        [$replica] = $this->store()->replicasOf($this->key);
        $replica->freeze();

        return $replica;
    }

    private function assertFallsShort(Closure $call): void
    {
        self::assertThrows(StoreException::class, $call, 'replicas');
    }

    private function assertUndone(): void
    {
        self::assertWithin(0, fn () => $this->store()->storedName('lock', $this->key) === null, 'the undoing');
    }
}
