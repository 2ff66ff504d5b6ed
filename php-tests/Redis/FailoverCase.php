<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\Clock;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\PrivateStoreCase;
use DistLock\Tests\Harness\RedisDeployment;

/**
 * Holds, renewals and waits carry on when a replica takes its primary's place.
 *
 * @method RedisDeployment store()
 */
abstract class FailoverCase extends PrivateStoreCase
{
    /** How long a primary must be silent to be replaced. */
    protected const DOWN_AFTER = 1.0;

    /** Starts a failover while the primary is well. */
    abstract protected function order(RedisServer $replica): void;

    /** @return array<string, array{string}> */
    public static function causes(): array
    {
        return self::cases(['an order', 'a crash', 'a freeze']);
    }

    /** @dataProvider causes */
    public function testAHoldAndAWaiterCarryOnThroughAFailoverAfter(string $cause): void
    {
        $lock = $this->lock(8.0);
        $lock->acquire();
        $fence = $lock->fence();
        $waiter = $this->waiter($this->lock(wait: INF));

        $successor = $this->failOver($cause);

        self::assertIsRenewed($lock);
        self::assertTrue(RedisDeployment::isLockedOn($successor, $this->key));
        self::assertSame($fence, $lock->fence());
        self::assertGreaterThan($fence, self::assertHandsOver($lock, $waiter, 1.0)->fence);
    }

    /** @dataProvider causes */
    public function testContendersNeitherOverlapNorFailThroughAFailoverAfter(string $cause): void
    {
        $locks = array_map(fn () => $this->lock(8.0, INF), range(1, 4));

        $this->assertExclusionThrough($locks, fn () => $this->failOver($cause));
    }

    public function testAnAcquireThatFindsThePrimaryDeadGetsTheLockFromItsSuccessor(): void
    {
        $this->beImpatient();
        $lock = $this->lock();
        Grant::of($lock);
        [$replica] = $this->store()->replicasOf($this->key);
        $this->store()->primaryOf($this->key)->kill();

        $lock->acquire();

        self::assertTrue(RedisDeployment::isLockedOn($replica, $this->key));
    }

    public function testAReleaseThatFindsThePrimaryDeadIsNoLossAndReachesItsSuccessor(): void
    {
        $this->beImpatient();
        [$replica] = $this->store()->replicasOf($this->key);

        $this->lock(6 * self::LONG_LEASE)->synchronized($this->store()->primaryOf($this->key)->kill(...));

        self::assertTrue(RedisDeployment::isLockedOn($replica, $this->key));
        $this->awaitPromotion($replica);
        self::assertWithin(2.0, fn () => !RedisDeployment::isLockedOn($replica, $this->key), 'the release');
    }

    /** @return RedisServer the new primary */
    protected function failOver(string $cause): RedisServer
    {
        $primary = $this->store()->primaryOf($this->key);
        [$replica] = $this->store()->replicasOf($this->key);
        match ($cause) {
            'an order' => $this->order($replica),
            'a crash' => $primary->kill(),
            'a freeze' => $primary->freeze(),
        };
        $this->awaitPromotion($replica);
        // It wakes up in the belief that it is the primary, with requests waiting in its sockets.
        $primary->resume();

        return $replica;
    }

    private function awaitPromotion(RedisServer $replica): void
    {
        Clock::waitUntil(fn () => $replica->isPrimary(), 'the promotion');
    }
}
