<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock;
use DistLock\DeadlockException;
use DistLock\Lease;
use DistLock\NotHeldException;
use DistLock\Support\Clock;
use DistLock\Support\TempDir;
use DistLock\Tests\Harness\Fork;
use DistLock\Tests\Harness\Grant;

/** For stores that have shared locks and semaphores. */
trait Shares
{
    public function testReadersShareAKeyWithEachOtherAndWithNoOtherKind(): void
    {
        $readers = [$this->holder($this->reader()), $this->holder($this->reader())];

        self::assertFalse($this->lock()->tryAcquire());
        self::assertFalse($this->permit(5)->tryAcquire());
        self::assertSame(['shared', 'shared'], array_column($this->lock()->inspect()['holders'], 'mode'));
        $fences = array_map(fn (Fork $reader) => $reader->finish()->fence, $readers);

        $writer = $this->holder();
        self::assertFalse($this->reader()->tryAcquire());
        self::assertRising([...$fences, $writer->finish()->fence]);
        self::assertSame([], $this->traces());
    }

    public function testLaterReadersWaitBehindAWriterAndThenEnterTogether(): void
    {
        $first = $this->reader();
        $first->acquire();
        $writer = $this->waiter();
        self::assertFalse($this->elsewhere($this->reader()->tryAcquire(...)));
        $later = array_map(fn () => $this->queuedHolder($this->reader()), range(1, 3));

        $written = self::assertHandsOver($first, $writer);

        $grants = self::assertEndsWithin(0.0, fn () => array_map(fn (Fork $it) => $it->receive(), $later));
        self::assertRising([$written->fence, min(array_column($grants, 'fence'))]);
    }

    public function testAWriterThatGivesUpOrDiesLetsTheReadersBehindItIn(): void
    {
        $this->reader()->acquire();
        foreach ([fn (Fork $writer) => $writer->result(), fn (Fork $writer) => $writer->kill()] as $end) {
            $writer = $this->fork(function ($test): void {
                // The store can tell that a waiter has died only once that has begun to listen.
                $test->send($this->lock()->tryAcquire(0.5));
                $this->lock()->tryAcquire(1.5);
            });
            $writer->receive();
            Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) === 1, 'the writer to queue');
            $reader = $this->fork(fn () => Grant::of($this->reader()));

            $end($writer);

            self::assertEndsWithin(1.0, $reader->result(...));
        }
    }

    public function testADeadReadersShareExpiresAloneWhileALiveOneIsRenewed(): void
    {
        $live = $this->reader($this->lease);
        $live->acquire();
        $this->holder($this->reader($this->lease))->kill();
        $writer = $this->waiter();

        self::assertWithin($this->lease, fn () => count($live->inspect()['holders']) === 1, 'a share to expire');
        $this->assertOutlastsItsLease($live);

        self::assertHandsOver($live, $writer);
    }

    public function testAWriterGetsInWhenTheLastShareExpiresAfterALongerOneWasReleased(): void
    {
        $long = $this->reader();
        $long->acquire();
        $this->holder($this->reader($this->lease))->kill();

        self::assertHandsOver($long, $this->waiter(), $this->lease);
    }

    public function testAReaderReentersPastAWaitingWriterButCannotBecomeOne(): void
    {
        $reader = $this->reader();
        $reader->acquire();
        $writer = $this->waiter();

        self::assertSame(2, $this->reader()->synchronized($reader->holdCount(...)));
        self::assertFalse($this->lock()->isHeld());
        self::assertThrows(DeadlockException::class, $this->lock()->acquire(...));
        self::assertThrows(DeadlockException::class, fn () => self::inFiber($this->lock()->acquire(...)));
        self::assertThrows(DeadlockException::class, fn () => self::inFiber($this->reader()->acquire(...)));

        self::assertHandsOver($reader, $writer);
    }

    public function testAWriterMayReadAndAnotherFiberMayShare(): void
    {
        $this->lock()->acquire();
        self::assertThrows(NotHeldException::class, $this->reader()->release(...));
        $this->reader()->synchronized(fn () => self::assertFalse($this->elsewhere($this->reader()->tryAcquire(...))));
        $this->lock()->release();

        $this->reader()->synchronized(fn () => self::assertTrue(self::inFiber($this->reader()->tryAcquire(...))));

        $this->assertFree();
    }

    public function testALostShareInterruptsItsSection(): void
    {
        foreach ([$this->reader($this->lease), $this->permit(2, $this->lease)] as $lock) {
            self::assertInterrupted(fn () => $lock->synchronized(function (): void {
                $this->elsewhere($this->lock()->forceRelease(...));
                self::work();
            }));
        }
    }

    public function testEachAcquireOfASemaphoreTakesAPermit(): void
    {
        $semaphore = $this->permit(2);
        $semaphore->acquire();
        $first = $semaphore->fence();
        $semaphore->acquire();

        self::assertSame(2, $semaphore->holdCount());
        self::assertGreaterThan($first, $semaphore->fence());
        self::assertFalse($this->elsewhere($semaphore->tryAcquire(...)));
        self::assertThrows(DeadlockException::class, $semaphore->acquire(...));

        self::assertHandsOver($semaphore, $this->waiter($semaphore));
        self::assertSame($first, $semaphore->fence());
        $semaphore->release();
        $this->assertFree();
    }

    public function testAnOwnerWithAPermitWaitsForAnotherOwnersPermit(): void
    {
        $semaphore = $this->permit(2);
        $semaphore->acquire();
        $second = $this->queuedHolder($semaphore, first: $semaphore->acquire(...));

        $semaphore->release();

        self::assertInstanceOf(Grant::class, $second->receive());
    }

    public function testTheLowestNumberOfPermitsApplies(): void
    {
        $modest = $this->holder($this->permit(2));
        $this->holder($this->permit(9));
        self::assertFalse($this->permit(9)->tryAcquire());

        $modest->finish();
        $this->holder($this->permit(9));

        self::assertFalse($this->permit(2)->tryAcquire());
        self::assertTrue($this->permit(3)->tryAcquire());
    }

    public function testADeadHoldersPermitComesBackWithinItsLease(): void
    {
        $this->holder($this->permit(2));
        $this->holder($this->permit(2, $this->lease))->kill();

        self::assertEndsWithin($this->lease, $this->permit(2)->acquire(...));
    }

    public function testContendingProcessesNeverExceedThePermitsNorMeetAWriter(): void
    {
        $directory = new TempDir();
        $visit = function () use ($directory): int {
            touch($mark = "$directory->path/" . getmypid());
            usleep(1000);
            $present = count(scandir($directory->path)) - 2;
            unlink($mark);

            return $present;
        };
        $work = fn (DistLock $lock) => $this->fork(
            fn () => max(array_map(fn () => $lock->synchronized($visit), range(1, 30))),
        );

        $workers = array_map($work, [$this->lock(), ...array_fill(0, 6, $this->permit(3))]);
        $crowds = array_map(fn (Fork $worker) => $worker->result(), $workers);

        self::assertSame(1, $crowds[0]);
        self::assertContains(max($crowds), [2, 3]);
    }

    public function testASharedLeaseIsPromotedOnlyAloneAndDemotedForWaitingReaders(): void
    {
        $lease = new Lease($this->key, INF, dsn: $this->store()->dsn());
        $other = $this->holder($this->reader());
        self::assertSame([true, false], [$lease->tryAcquireShared(), $lease->tryAcquireShared()]);
        self::assertSame([false, true], [$lease->promote(), $lease->isHeld()]);
        $later = Grant::of($this->reader());
        $other->finish();

        self::assertTrue($lease->promote());
        self::assertGreaterThan($later->fence, $lease->fence());
        self::assertSame(INF, $this->lock()->inspect()['holders'][0]['remaining']);

        $reader = $this->waiter($this->reader());
        $demoted = Clock::now();
        self::assertTrue($lease->demote());
        self::assertGreaterThan($demoted, $reader->result()->at);
        $this->assertTaken();
        self::assertTrue($lease->release());
        self::assertSame([], $this->traces());
    }

    public function testASharedLeaseThatRanOutBesideAReaderHasNothingToRelease(): void
    {
        $this->holder($this->reader());
        $lease = new Lease($this->key, 0.05, dsn: $this->store()->dsn());
        self::assertTrue($lease->tryAcquireShared());

        Clock::waitUntil(fn () => !$lease->isHeld(), 'the lease to run out');

        self::assertFalse($lease->release());
    }

    private function reader(float $ttl = self::LONG_LEASE): DistLock
    {
        return DistLock::shared($this->key, $ttl, 15.0, $this->store()->dsn());
    }

    private function permit(int $permits, float $ttl = self::LONG_LEASE): DistLock
    {
        return DistLock::semaphore($this->key, $permits, $ttl, 15.0, $this->store()->dsn());
    }

    /** A waiter that sends its Grant, and keeps the lock. */
    private function queuedHolder(DistLock $lock, ?callable $first = null): Fork
    {
        return $this->queued(function ($test) use ($lock, $first): void {
            $first && $first();
            $lock->acquire();
            $test->send(new Grant($lock));
            $test->receive();
        });
    }
}
