<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock\Lease;
use DistLock\NotHeldException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Fork;

/** For stores on which a named owner's hold can outlive its process. */
trait Leases
{
    public function testALeaseOutlivesItsProcessAndOnlyItsOwnerReleasesIt(): void
    {
        $owner = str_repeat("\xff :%'", 51);
        $fence = $this->elsewhere(fn () => ($it = $this->leased($owner))->tryAcquire() ? $it->fence() : 0);
        [$same, $other] = [$this->leased($owner), $this->leased()];

        $this->assertTaken();
        self::assertSame([true, $fence], [$same->isHeld(), $same->fence()]);
        self::assertSame($owner, $this->lock()->inspect()['holders'][0]['owner']);
        self::assertSame([false, false, false], [$other->isHeld(), $other->extend(1.0), $other->release()]);
        self::assertSame([false, false], [$same->tryAcquire(), $other->tryAcquire()]);
        self::assertThrows(NotHeldException::class, $other->fence(...));

        self::assertSame([true, false, false], [$same->release(), $same->release(), $same->isHeld()]);
        self::assertGreaterThan($fence, $this->lock()->synchronized(fn ($lock) => $lock->fence()));
    }

    public function testALeaseThatAnotherObjectReleasedIsNotReleasedAgain(): void
    {
        $lease = $this->heldLease();

        self::assertTrue($this->leased($lease->owner())->release());

        self::assertFalse($lease->release());
    }

    public function testALeaseWaitsForALockAndItsReleaseWakesTheNext(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $lease = $this->leased();
        self::assertFalse($lease->tryAcquire());
        $taker = $this->queued(fn () => $lease->tryAcquire(15.0));
        $lock->release();
        self::assertTrue($taker->result());
        $waiter = $this->waiter();

        self::assertTrue($lease->release());

        self::assertEndsWithin(0.0, $waiter->result(...));
    }

    public function testALeaseIsExtendedAndShortenedWithTheSameFenceAndIsNotRenewed(): void
    {
        $lease = $this->heldLease($this->lease);
        $fence = $lease->fence();

        self::assertTrue($this->elsewhere(fn () => $this->leased($lease->owner())->extend(self::LONG_LEASE)));
        Clock::sleep(1.5 * $this->lease);
        self::assertSame($fence, $lease->fence());

        self::assertTrue($lease->extend($this->lease));
        self::assertWithin(1.5 * $this->lease, fn () => !$lease->isHeld(), 'the lease to expire');
        self::assertSame([false, false], [$lease->extend(1.0), $lease->release()]);
        $this->assertFreeSoon();
    }

    public function testALeaseWhoseRepliesAreLostIsTakenExtendedAndReleasedOnce(): void
    {
        $lease = new Lease($this->key, self::LONG_LEASE, dsn: $this->store()->faultyDsn());
        $steps = [$lease->tryAcquire(...), fn () => $lease->extend(self::LONG_LEASE), $lease->release(...)];
        array_map(fn ($step) => $step(), $steps);

        foreach ($steps as $step) {
            $this->network()->dropReplyTo($this->key, cut: true);
            self::assertTrue($step());
            $this->assertFaultStruck();
        }

        $this->assertFree();
    }

    public function testALeaseWhoseRepliesAreLateLeavesNoOrphanAfterItsRelease(): void
    {
        $this->warmFaultyLock();
        $lease = new Lease($this->key, self::LONG_LEASE, dsn: $this->store()->faultyDsn());
        $this->network()->holdBackRequest($this->key, cut: true);
        self::assertTrue($lease->tryAcquire());
        $this->assertFaultStruck();
        self::assertTrue($this->leased($lease->owner())->release());

        $this->network()->deliverHeldBack();

        $this->assertFreeSoon();
    }

    public function testALeaseSurvivesProcessesThatChangeItAtOnce(): void
    {
        $owner = $this->heldLease()->owner();
        $change = fn (float $ttl) => $this->fork(function () use ($owner, $ttl): array {
            $lease = $this->leased($owner);

            return array_unique(array_map(fn () => [$lease->extend($ttl), usleep(5000)][0], range(1, 8)));
        });

        $answers = array_map(fn (Fork $it) => $it->result(), array_map($change, [8.0, 9.0, 10.0]));

        self::assertSame([[true], [true], [true]], $answers);
        self::assertTrue($this->leased($owner)->release());
        $this->assertFreeSoon();
    }

    public function testALeaseThatIsTakenOverIsRenewedReenteredAndOutOfItsOwnersReach(): void
    {
        ini_set('distlock.ttl', (string) $this->lease);
        $lease = $this->heldLease();
        $fence = $lease->fence();
        $twin = $this->leased($lease->owner());

        $result = $lease->synchronized(function (Lease $given) use ($twin, $fence): string {
            self::assertThrows(NotHeldException::class, fn () => $twin->synchronized(self::neverRuns()));
            self::assertSame([false, false], [$twin->release(), $twin->extend(0.05)]);
            $this->assertOutlastsItsLease($this->lock());
            self::assertSame([true, $fence], [$given->isHeld(), $given->fence()]);

            return $this->lock(wait: 0)->synchronized(fn () => 'done');
        });

        self::assertSame('done', $result);
        $this->assertFree();
    }

    public function testOnlyOneOfSeveralProcessesTakesALeaseOver(): void
    {
        $owner = $this->heldLease()->owner();
        $takeOver = function () use ($owner): int {
            try {
                return $this->leased($owner)->synchronized(fn () => 1);
            } catch (NotHeldException) {
                return 0;
            }
        };

        $ran = array_map(fn (Fork $it) => $it->result(), array_map(fn () => $this->fork($takeOver), range(1, 5)));

        self::assertSame(1, array_sum($ran));
    }

    public function testALeaseFreesItselfWhenTheProcessThatTookItOverIsKilled(): void
    {
        ini_set('distlock.ttl', (string) $this->lease);
        $lease = $this->heldLease();
        $job = $this->fork(fn ($test) => $lease->synchronized(fn () => [$test->send(), $test->receive()]));
        $job->receive();

        $job->kill();

        self::assertEndsWithin(1.5 * $this->lease, $this->lock()->acquire(...));
    }

    public function testALeaseCanBeForcedOut(): void
    {
        $lease = $this->heldLease();

        self::assertTrue($this->lock()->forceRelease());

        self::assertSame([false, false], [$lease->release(), $lease->isHeld()]);
    }

    private function leased(?string $owner = null, float $ttl = self::LONG_LEASE): Lease
    {
        return new Lease($this->key, $ttl, $owner, $this->store()->dsn());
    }

    private function heldLease(float $ttl = self::LONG_LEASE): Lease
    {
        $lease = $this->leased(ttl: $ttl);
        self::assertTrue($lease->tryAcquire());

        return $lease;
    }
}
