<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock;
use DistLock\DeadlockException;
use DistLock\LockLostException;
use DistLock\NotHeldException;
use DistLock\Tests\Harness\Grant;
use Fiber;

/** A hold belongs to a request's Fiber, which may enter it again. */
trait Ownership
{
    public function testASecondObjectReentersAndOnlyTheOuterExitReleases(): void
    {
        [$outer, $inner] = [$this->lock(wait: 0), $this->lock(wait: 0)];

        $outer->synchronized(function () use ($outer, $inner): void {
            $nested = $inner->synchronized(fn () => [$inner->holdCount(), $outer->holdCount(), $inner->fence()]);

            self::assertSame([2, 2, $outer->fence()], $nested);
            self::assertSame(1, $inner->holdCount());
            $this->assertTaken();
        });

        self::assertSame(0, $outer->holdCount());
        $this->assertFree();
    }

    public function testEachAcquireNeedsARelease(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        self::assertTrue($lock->tryAcquire());
        self::assertSame(3, $lock->trySynchronized($lock->holdCount(...)));

        $lock->release();
        $this->assertTaken();
        $lock->release();
        $this->assertFree();
        self::assertThrows(NotHeldException::class, $lock->release(...));
    }

    public function testReentryGoesAheadOfWaiters(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->waiter();

        self::assertSame(2, $lock->trySynchronized($lock->holdCount(...)));

        self::assertHandsOver($lock, $waiter);
    }

    public function testTheOutermostAcquireSetsTheTerms(): void
    {
        $outer = $this->lock();
        $outer->acquire();

        $this->lock($this->lease, renew: false, maxHold: $this->lease)->acquire();

        $this->assertOutlastsItsLease($outer);
    }

    public function testAHoldOutlivesItsObjectAndAnotherObjectReleasesIt(): void
    {
        $this->lock()->acquire();
        gc_collect_cycles();
        $this->assertTaken();

        $this->lock()->release();
        $this->assertFree();
    }

    public function testSomeoneElsesHoldCannotBeReadExtendedOrReleased(): void
    {
        $this->holder();
        $lock = $this->lock();

        self::assertSame([false, 0, 0.0], [$lock->isHeld(), $lock->holdCount(), $lock->remaining()]);
        foreach ([$lock->release(...), $lock->fence(...), $lock->assertHeld(...), fn () => $lock->extend(1)] as $call) {
            self::assertSame([$this->key], self::assertThrows(NotHeldException::class, $call, $this->key)->getKeys());
        }
        $this->assertTaken();
    }

    public function testReleaseInsideASectionCannotUndoTheSectionsOwnHold(): void
    {
        $lock = $this->lock();

        $lock->synchronized(function () use ($lock): void {
            self::assertThrows(NotHeldException::class, $lock->release(...));
            $this->assertTaken();
        });
    }

    public function testAnAcquireInsideASectionOutlastsTheSection(): void
    {
        $lock = $this->lock();

        $lock->synchronized(fn () => $lock->acquire());

        $this->assertTaken();
        $lock->release();
        $this->assertFree();
    }

    public function testAnotherFiberIsAnotherOwner(): void
    {
        $lock = $this->lock();
        $lock->acquire();

        self::inFiber(function () use ($lock): void {
            self::assertSame([false, 0], [$lock->isHeld(), $lock->holdCount()]);
            self::assertFalse(self::assertEndsWithin(0, fn () => $lock->tryAcquire(5)));
            self::assertThrows(NotHeldException::class, $lock->release(...));
        });

        self::assertSame(1, $lock->holdCount());
        $this->assertTaken();
    }

    public function testAWaitForAKeyThatASuspendedFiberHoldsIsADeadlock(): void
    {
        $lock = $this->lock();
        $fiber = new Fiber(fn () => $lock->synchronized(fn () => Fiber::suspend()));
        $fiber->start();

        $error = self::assertEndsWithin(0, fn () => self::assertThrows(DeadlockException::class, $lock->acquire(...)));
        self::assertSame([$this->key], $error->getKeys());
        self::assertThrows(DeadlockException::class, fn () => $lock->acquire(0));
        self::assertThrows(DeadlockException::class, fn () => $lock->synchronized(self::neverRuns()));

        $fiber->resume();
        self::assertTrue($lock->tryAcquire());
    }

    public function testAFiberNeverInheritsTheHoldOfAnEarlierOneAtItsAddress(): void
    {
        $lock = $this->lock(wait: 0);
        $take = function () use ($lock): int {
            $lock->acquire();

            return $lock->fence();
        };

        self::assertRising(array_map(fn () => self::inFiber($take), range(1, 20)));
    }

    public function testResetReleasesEveryHoldAtAnyDepth(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $lock->acquire();
        $fence = $lock->fence();
        $fiber = new Fiber(function (): void {
            $this->lock(key: "$this->key-fiber")->acquire();
            Fiber::suspend();
        });
        $fiber->start();

        DistLock::reset();

        $this->assertFree();
        $this->assertFree("$this->key-fiber");
        self::assertThrows(NotHeldException::class, $lock->release(...));
        self::assertGreaterThan($fence, Grant::of($lock)->fence);
    }

    public function testResetSinceACheckpointSparesOlderHoldsAndRunningSections(): void
    {
        [$older, $section] = [$this->lock(key: "$this->key-older"), $this->lock(key: "$this->key-section")];
        $older->acquire();
        $checkpoint = DistLock::checkpoint();
        $this->lock()->acquire();
        self::inFiber(fn () => DistLock::reset($checkpoint));
        self::assertTrue($this->lock()->isHeld());

        $section->synchronized(fn () => DistLock::reset($checkpoint));

        $this->assertFree();
        self::assertSame([false, true], [$this->lock()->isHeld(), $older->isHeld()]);
    }

    public function testResetInsideASectionIsALoss(): void
    {
        self::assertThrows(LockLostException::class, fn () => $this->lock()->synchronized(DistLock::reset(...)));

        $this->assertFree();
    }
}
