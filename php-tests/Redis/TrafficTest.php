<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\Clock;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\RedisCase;

/** What the lock costs in round trips, and how waiters are woken. */
final class TrafficTest extends RedisCase
{
    public function testAFreeKeyCostsTwoRoundTripsAndAReentryTwoMore(): void
    {
        $lock = $this->warmFaultyLock();
        $this->network()->countRequestsWith('');

        Grant::of($this->faultyLock());
        self::assertSame(2, $this->network()->requests());

        $lock->synchronized(fn () => Grant::of($lock));
        self::assertSame(2 + 4, $this->network()->requests());
    }

    public function testAWaiterDoesNotPoll(): void
    {
        $this->holder();
        $this->waiter($this->faultyLock());
        $this->network()->countRequestsWith('');

        Clock::sleep(1.0);

        self::assertLessThanOrEqual(3, $this->network()->requests());
    }

    public function testAReleaseWakesTheWaiterLongBeforeItsNextRefresh(): void
    {
        $lock = $this->lock();
        $delays = array_map(function () use ($lock): float {
            $lock->acquire();
            $waiter = $this->waiter();
            $released = Clock::now();

            return self::assertHandsOver($lock, $waiter)->at - $released;
        }, range(1, 5));

        sort($delays);
        self::assertLessThan(0.3, $delays[2]);
    }

    public function testAWaiterWhoseWakeUpIsLostStillGetsTheLock(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->waiter($this->faultyLock());
        Clock::waitUntil(fn () => $this->redis->call('PUBSUB', 'CHANNELS') !== [], 'the waiter to subscribe');
        $this->network()->dropServerMessage("\r\nmessage\r\n");

        self::assertHandsOver($lock, $waiter, 1.0);

        self::assertSame(0, $this->network()->armedFaults(), 'No wake-up was sent');
    }

    public function testAHoldFromAHandOffStartsWithItsWholeLease(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->queued(fn () => $lock->synchronized(function () use ($lock): float {
            $this->redis->call('CLIENT', 'PAUSE', '1300');

            return $lock->remaining();
        }));

        $lock->release();

        self::assertGreaterThan(self::LONG_LEASE / 2, $waiter->result());
    }

    public function testAHoldIsRenewedAboutThreeTimesALease(): void
    {
        $lock = $this->warmFaultyLock($this->lease);
        $lock->acquire();
        $this->network()->countRequestsWith($this->key);

        Clock::sleep(2 * $this->lease);

        self::assertEqualsWithDelta(6, $this->network()->requests(), 2);
    }
}
