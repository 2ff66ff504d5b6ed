<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use Closure;
use DistLock\LockLostException;
use DistLock\NotHeldException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Channel;
use DistLock\Tests\Harness\Grant;
use DomainException;
use Throwable;

/** A holder is told when its hold has ended, and does no harm to its successor. */
trait Loss
{
    public function testAHolderThatIsCutOffKnowsBeforeAnyoneElseIsGranted(): void
    {
        $this->beImpatient();
        $lock = $this->faultyLock($this->lease);
        $lock->acquire();
        $fence = $lock->fence();
        $waiter = $this->waiter();

        $this->network()->blackHoleAll();
        $lastBelieved = 0.0;
        $deadline = Clock::now() + $this->lease + self::SLACK;
        while (($now = Clock::now()) < $deadline && $lock->isHeld()) {
            $lastBelieved = $now;
            usleep(100);
        }

        $grant = $waiter->result();
        self::assertLessThan($grant->at, $lastBelieved);
        self::assertGreaterThan($fence, $grant->fence);
        self::assertThrows(LockLostException::class, $lock->release(...));
    }

    public function testTheLeaseIsCountedFromBeforeTheRequestThatWonIt(): void
    {
        $lock = $this->warmFaultyLock();
        $this->network()->delayReplies(0.3);

        $lock->acquire();

        self::assertLessThan(self::LONG_LEASE - 0.3, $lock->remaining());
    }

    public function testASectionThatIsCutOffForALeaseEndsInLockLost(): void
    {
        $this->beImpatient();
        $lock = $this->faultyLock($this->lease);

        $lost = self::assertThrows(LockLostException::class, fn () => $lock->synchronized(function () use ($lock) {
            $this->network()->blackHoleAll();
            Clock::waitUntil(fn () => !$lock->isHeld(), 'the lease to run out');
        }), $this->key);

        self::assertSame([$this->key], $lost->getKeys());
    }

    public function testAHolderPausedPastItsLeaseIsToldAndLeavesItsSuccessorAlone(): void
    {
        $paused = $this->fork(function (Channel $test): array {
            $section = function () use ($test): string {
                $test->send();

                return $test->receive();
            };
            $lock = $this->uninterruptedLock($this->lease);
            $lost = self::assertThrows(LockLostException::class, fn () => $lock->synchronized($section));

            return [$lost->sectionCompleted(), $lost->getResult(), $lost->getPrevious()];
        });
        $paused->receive();
        $paused->freeze();
        $successor = $this->lock();
        $successor->acquire();

        $paused->send('the result');
        $paused->resume();

        self::assertSame([true, 'the result', null], $paused->result());
        $this->assertTaken();
        $successor->release();
    }

    public function testLockLostKeepsWhatTheSectionThrew(): void
    {
        $lock = $this->uninterruptedLock($this->lease, renew: false);
        $failure = new DomainException();
        $section = function () use ($lock, $failure): never {
            Clock::waitUntil(fn () => !$lock->isHeld(), 'the lease to run out');
            throw $failure;
        };

        $lost = self::assertThrows(LockLostException::class, fn () => $lock->synchronized($section));

        self::assertSame($failure, $lost->getPrevious());
        self::assertSame([false, null], [$lost->sectionCompleted(), $lost->getResult()]);
    }

    /** @dataProvider dataLosses */
    public function testALossOfDataDuringAShortSectionIsReportedAtItsEnd(Closure $loseData): void
    {
        $section = fn () => $loseData($this->store());

        self::assertThrows(LockLostException::class, fn () => $this->lock()->synchronized($section));
    }

    /** @dataProvider dataLosses */
    public function testALossOfDataIsNoticedAtTheNextRenewalWhichRecreatesNothing(Closure $loseData): void
    {
        // Long enough that the lease running out would miss the deadline.
        $lease = 4 * $this->lease;
        $lock = $this->lock($lease);
        $lock->acquire();

        $loseData($this->store());

        self::assertWithin($lease / 3, fn () => !$lock->isHeld(), 'the holder to notice');
        self::assertSame([], $this->traces());
    }

    public function testAHolderThatMissedAFlushCannotExtendOrFreeItsSuccessorsHold(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $this->store()->wipe();
        $successor = $this->holder();

        self::assertThrows(LockLostException::class, fn () => $lock->extend(self::LONG_LEASE));
        self::assertThrows(LockLostException::class, $lock->release(...));

        $this->assertTaken();
        $successor->finish();
    }

    public function testALostHoldRefusesEverythingUntilItIsReleased(): void
    {
        $lock = $this->lock($this->lease, renew: false);
        $lock->acquire();
        $fence = $lock->fence();
        Clock::waitUntil(fn () => !$lock->isHeld(), 'the lease to run out');

        self::assertSame([0, 0.0], [$lock->holdCount(), $lock->remaining()]);
        self::assertThrows(LockLostException::class, $lock->assertHeld(...));
        self::assertThrows(LockLostException::class, $lock->fence(...));
        self::assertThrows(LockLostException::class, fn () => $lock->extend(1));
        self::assertThrows(LockLostException::class, $lock->acquire(...));
        self::assertThrows(LockLostException::class, fn () => $lock->synchronized(self::neverRuns()));
        self::assertThrows(LockLostException::class, $lock->release(...));

        self::assertThrows(NotHeldException::class, $lock->release(...));
        self::assertGreaterThan($fence, Grant::of($lock)->fence);
    }

    public function testTheLossOfANestedHoldIsReportedByTheOuterSectionEvenIfSwallowedInside(): void
    {
        $lock = $this->lock();

        self::assertThrows(LockLostException::class, fn () => $lock->synchronized(function () use ($lock): void {
            try {
                $lock->synchronized($this->store()->wipe(...));
            } catch (Throwable) {
                return;
            }
        }));
    }
}
