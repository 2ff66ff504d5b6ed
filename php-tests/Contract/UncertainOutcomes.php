<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Grant;

/** Any request may be lost, be answered in vain or arrive late. */
trait UncertainOutcomes
{
    /** @return array<string, array{bool}> */
    public static function endsOfAConnection(): array
    {
        return ['the connection closes' => [true], 'the connection goes silent' => [false]];
    }

    public function testAnAcquireWhoseReplyIsLostRecognisesItsGrantAtDepthOne(): void
    {
        $lock = $this->warmFaultyLock();
        $this->network()->dropReplyTo($this->key, cut: true);

        self::assertTrue($lock->tryAcquire());

        $this->assertFaultStruck();
        $this->assertOneReleaseFrees($lock);
    }

    public function testAnAcquireThatGivesUpOnItsReplyLeavesNoOrphan(): void
    {
        $this->beImpatient();
        $lock = $this->warmFaultyLock();
        $this->network()->delayReplies(self::LONG_LEASE);

        self::assertThrows(StoreException::class, $lock->tryAcquire(...));

        $this->network()->heal();
        self::assertFalse($lock->isHeld());
        $this->assertFreeSoon();
    }

    public function testAnAcquireThatAFrozenStoreRunsLaterLeavesNoOrphan(): void
    {
        $this->beImpatient();
        $lock = $this->lock();
        Grant::of($lock);
        $this->store()->freeze();

        self::assertThrows(StoreException::class, $lock->tryAcquire(...));

        $this->store()->resume();
        $this->assertFreeSoon();
    }

    /** @dataProvider endsOfAConnection */
    public function testAReentryWhoseReplyIsLostCountsOnce(bool $cut): void
    {
        $lock = $this->heldFaultyLock();
        $this->network()->dropReplyTo($this->key, $cut);

        $lock->acquire();

        $this->assertFaultStruck();
        $lock->release();
        $this->assertOneReleaseFrees($lock);
    }

    /** @dataProvider endsOfAConnection */
    public function testAnInnerReleaseWhoseReplyIsLostCountsOnce(bool $cut): void
    {
        $lock = $this->heldFaultyLock();
        $lock->acquire();
        $this->network()->dropReplyTo($this->key, $cut);

        $lock->release();

        $this->assertFaultStruck();
        $this->assertOneReleaseFrees($lock);
    }

    /** @dataProvider endsOfAConnection */
    public function testAReleaseWhoseReplyIsLostIsNotALoss(bool $cut): void
    {
        $lock = $this->heldFaultyLock();
        $waiter = $this->waiter();
        $this->network()->dropReplyTo($this->key, $cut);

        self::assertHandsOver($lock, $waiter);

        $this->assertFaultStruck();
    }

    public function testAnAcquireThatArrivesAfterItsRetryWasReleasedLeavesNoOrphan(): void
    {
        $lock = $this->warmFaultyLock();
        $this->network()->holdBackRequest($this->key, cut: true);
        Grant::of($lock);
        $this->assertFaultStruck();

        $this->network()->deliverHeldBack();

        $this->assertFreeSoon();
    }

    public function testALateReleaseDoesNotFreeTheSameOwnersNewerGrant(): void
    {
        $lock = $this->releasedWithACopyInFlight();
        $lock->acquire();

        $this->network()->deliverHeldBack();

        $this->assertOneReleaseFrees($lock);
    }

    public function testALateReleaseDoesNotFreeASuccessor(): void
    {
        $this->releasedWithACopyInFlight();
        $successor = $this->holder();

        $this->network()->deliverHeldBack();

        $this->assertTaken();
        $successor->finish();
    }

    public function testALateReentryDoesNotOutliveTheLastRelease(): void
    {
        $lock = $this->heldFaultyLock();
        $this->network()->holdBackRequest($this->key, cut: true);
        $lock->synchronized($this->assertFaultStruck(...));

        $this->network()->deliverHeldBack();

        $this->assertOneReleaseFrees($lock);
    }

    public function testALateRenewalDoesNotBringAReleasedKeyBack(): void
    {
        $lock = $this->warmFaultyLock(2 * $this->lease);
        $lock->acquire();
        $this->network()->holdBackRequest($this->key, cut: true);
        Clock::waitUntil(fn () => $this->network()->armedFaults() === 0, 'a renewal');
        $lock->release();

        $this->network()->deliverHeldBack();

        $this->assertFree();
    }

    private function heldFaultyLock(): DistLock
    {
        $this->beImpatient();
        $lock = $this->warmFaultyLock();
        $lock->acquire();

        return $lock;
    }

    private function releasedWithACopyInFlight(): DistLock
    {
        $lock = $this->heldFaultyLock();
        $this->network()->holdBackRequest($this->key, cut: true);
        $lock->release();
        $this->assertFaultStruck();

        return $lock;
    }

    protected function assertFaultStruck(): void
    {
        // A quorum returns before its slowest member has been reached.
        self::assertWithin(0, fn () => $this->network()->armedFaults() === 0, 'the fault to strike');
    }

    private function assertOneReleaseFrees(DistLock $lock): void
    {
        self::assertSame(1, $lock->holdCount());
        $this->assertTaken();
        $lock->release();
        $this->assertFree();
    }
}
