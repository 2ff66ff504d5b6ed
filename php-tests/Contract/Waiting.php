<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Channel;
use DistLock\Tests\Harness\Fork;
use DistLock\Tests\Harness\Grant;
use DistLock\TimeoutException;
use DomainException;

/** A wait ends with the lock, at its deadline or on a signal, whatever other waiters do. */
trait Waiting
{
    public function testAWaitRunsOutAtItsOwnDeadlineWhateverTheLease(): void
    {
        $this->holder();
        $wait = 1.5 * $this->lease;
        $section = fn () => $this->lock($this->lease, $wait)->synchronized(self::neverRuns());
        $start = Clock::now();

        $timeout = self::assertEndsWithin($wait, fn () => self::assertThrows(TimeoutException::class, $section));

        self::assertGreaterThanOrEqual($wait, Clock::now() - $start);
        self::assertStringContainsString($this->key, $timeout->getMessage());
        self::assertSame([$this->key], $timeout->getKeys());
    }

    public function testAWaitOfZeroIsOneAttemptAndOverridesTheConstructors(): void
    {
        $this->holder();
        $acquire = fn () => $this->lock(wait: INF)->acquire(0);

        self::assertEndsWithin(0, fn () => self::assertThrows(TimeoutException::class, $acquire));

        self::assertSame(0, $this->store()->waiterCount($this->key));
    }

    public function testAWaiterThatGaveUpLeavesTheQueueAndIsNotGrantedLater(): void
    {
        $holder = $this->holder();
        $start = Clock::now();

        self::assertFalse($this->lock()->tryAcquire(0.2));

        self::assertGreaterThanOrEqual(0.2, Clock::now() - $start);
        self::assertSame(0, $this->store()->waiterCount($this->key));
        $holder->finish();
        $this->assertFree();
    }

    public function testWaitsThatRunOutAsTheKeyIsHandedOverLeaveNoOrphan(): void
    {
        $lock = $this->lock();
        $contend = function (Channel $test) use ($lock): void {
            foreach (range(1, 100) as $round) {
                if ($lock->tryAcquire(random_int(1, 2000) / 1e6)) {
                    usleep(1000);
                    $lock->release();
                }
            }
            // Exiting would clean up, and hide an orphan.
            $test->send();
            $test->receive();
        };

        array_map(fn (Fork $fork) => $fork->receive(), array_map(fn () => $this->fork($contend), range(1, 4)));

        $this->assertFree();
    }

    public function testALongUnlimitedWaitDoesNotEatTheLease(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->waiter($this->lock($this->lease, INF, renew: false));
        Clock::sleep(1.5 * $this->lease);

        self::assertGreaterThan($this->lease / 2, self::assertHandsOver($lock, $waiter)->remaining);
    }

    public function testAHoldThatWasHandedOverHasItsWholeLease(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->queued(function (Channel $test): void {
            $this->lock(renew: false)->synchronized(fn () => [$test->send(), $test->receive()]);
        });
        $lock->release();
        $waiter->receive();

        // Longer than an unconfirmed hand-off lasts.
        self::assertFalse($lock->tryAcquire(1.3));
        $waiter->finish();
    }

    public function testAHoldersExpiryIsNoticedPromptly(): void
    {
        $holder = $this->holder($this->lock($this->lease / 2, renew: false));
        $expiry = Clock::now() + $this->lease / 2;
        $holder->kill();

        self::assertLessThan($expiry + 0.15 + self::SLACK / 3, Grant::of($this->lock())->at);
    }

    public function testFiftyKilledWaitersDoNotDelayALiveOne(): void
    {
        $this->assertKilledWaitersCost(0.0, 50, $this->lock());
    }

    public function testFrozenWaitersTogetherCostAtMostALease(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $frozen = array_map(fn () => $this->waiter($this->lock($this->lease)), range(1, 8));
        $live = $this->waiter();

        array_map(fn (Fork $waiter) => $waiter->freeze(), $frozen);

        self::assertHandsOver($lock, $live, $this->lease);
    }

    public function testAWaiterThatSleptThroughItsTurnCostsASecondAndWaitsAgain(): void
    {
        $this->assertASleeperCosts(1.0, $this->lock());
    }

    public function testAWaiterWhoseConnectionsCloseStillGetsTheLock(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->waiter($this->faultyLock());

        $this->network()->cutExisting();

        self::assertHandsOver($lock, $waiter, 1.0);
    }

    public function testAWaiterWhoseQueueIsFlushedStillGetsTheLock(): void
    {
        $this->holder();
        $waiter = $this->waiter();

        $this->store()->wipe();

        self::assertGreaterThan(0, self::assertEndsWithin(1.0, $waiter->result(...))->fence);
    }

    public function testASignalHandlerRunsDuringAWaitMayLockAndTheWaitGoesOn(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->queued(function (Channel $test): Grant {
            pcntl_async_signals(true);
            pcntl_signal(SIGUSR1, fn () => $test->send(Grant::of($this->lock(key: "$this->key-handler"))));

            return Grant::of($this->lock());
        });

        $signalled = Clock::now();
        $waiter->signal(SIGUSR1);

        self::assertLessThan($signalled + 0.05 + self::SLACK / 2, $waiter->receive()->at);
        self::assertHandsOver($lock, $waiter);
    }

    public function testAnExceptionFromASignalHandlerEndsTheWaitCleanly(): void
    {
        $holder = $this->holder();
        $waiter = $this->queued(function (Channel $test): bool {
            pcntl_async_signals(true);
            pcntl_signal(SIGTERM, fn () => throw new DomainException());
            $lock = $this->lock(wait: INF);
            self::assertThrows(DomainException::class, fn () => $lock->synchronized(self::neverRuns()));
            $test->send($lock->isHeld());
            $test->receive();

            return $lock->tryAcquire();
        });

        $waiter->signal(SIGTERM);

        self::assertFalse($waiter->receive());
        self::assertSame(0, $this->store()->waiterCount($this->key));
        $holder->finish();
        self::assertTrue($waiter->finish());
    }

    public function testExitFromASignalHandlerLeavesTheQueue(): void
    {
        $this->holder();
        $waiter = $this->queued(function (): void {
            pcntl_async_signals(true);
            pcntl_signal(SIGTERM, fn () => exit(3));
            $this->lock(wait: INF)->acquire();
        });

        $waiter->signal(SIGTERM);

        self::assertSame(3, $waiter->wait());
        self::assertSame(0, $this->store()->waiterCount($this->key));
    }

    protected function assertKilledWaitersCost(float $seconds, int $count, DistLock $theirs): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $doomed = array_map(fn () => $this->waiter($theirs), range(1, $count));
        $live = $this->waiter();

        array_map(fn (Fork $waiter) => $waiter->kill(), $doomed);

        self::assertHandsOver($lock, $live, $seconds);
    }

    protected function assertASleeperCosts(float $seconds, DistLock $its): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $sleeper = $this->waiter($its);
        $sleeper->freeze();
        $lock->release();

        self::assertEndsWithin($seconds, $lock->acquire(...));

        $fence = $lock->fence();
        $sleeper->resume();
        Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) === 1, 'the sleeper to queue again');
        self::assertGreaterThan($fence, self::assertHandsOver($lock, $sleeper)->fence);
    }
}
