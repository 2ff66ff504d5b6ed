<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock\Support\Clock;
use DistLock\Tests\Harness\Fork;
use DistLock\Tests\Harness\Grant;

/** For stores that serve waiters first come, first served. */
trait OrderOfArrival
{
    public function testWaitersAreServedInOrderOfArrivalAndTheReleaserGoesLast(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiters = array_map(fn () => $this->waiter(), range(1, 8));

        $lock->release();
        $last = Grant::of($lock);

        self::assertRising([...array_map(fn (Fork $waiter) => $waiter->result()->at, $waiters), $last->at]);
    }

    public function testALiveWaiterKeepsItsPlaceForLongerThanItsLease(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $first = $this->waiter($this->lock($this->lease));
        $second = $this->waiter();
        Clock::sleep(2 * $this->lease);

        $grant = self::assertHandsOver($lock, $first);

        self::assertLessThan($second->result()->at, $grant->at);
    }

    public function testASingleAttemptDoesNotJumpTheQueue(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $this->waiter()->freeze();

        $lock->release();

        self::assertFalse($lock->tryAcquire());
    }

    public function testTheOrderHoldsWhenTheHolderExpires(): void
    {
        $holder = $this->holder($this->lock($this->lease));
        $waiters = array_map(fn () => $this->waiter(), range(1, 4));

        $holder->kill();

        self::assertRising(array_map(fn (Fork $waiter) => $waiter->result()->at, $waiters));
    }
}
