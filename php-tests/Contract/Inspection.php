<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock\LockLostException;

/** Any process can see a key's holder, and end its hold. */
trait Inspection
{
    public function testAFreeKeyHasNoHolderToShowOrToForceOut(): void
    {
        $this->lock()->synchronized(fn () => null);

        self::assertSame(['holders' => [], 'waiters' => 0], $this->lock()->inspect());
        self::assertFalse($this->lock()->forceRelease());
    }

    public function testInspectionShowsTheHolderItsCountAndItsTimeLeft(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $lock->acquire();

        $holders = $this->elsewhere($lock->inspect(...))['holders'];

        self::assertCount(1, $holders);
        ['owner' => $owner, 'remaining' => $remaining] = $holders[0];
        self::assertMatchesRegularExpression('/^[0-9a-f]{32}:\d+$/', $owner);
        self::assertTrue($remaining === null || ($remaining > 0 && $remaining <= self::LONG_LEASE + 1));
        $expected = ['key' => $this->key, 'owner' => $owner, 'host' => gethostname(), 'pid' => getmypid()];
        $expected += ['count' => 2, 'remaining' => $remaining, 'mode' => 'exclusive', 'lease' => false];
        self::assertSame($expected, $holders[0]);
    }

    public function testInspectionCountsAWaiterAndForcingLetsItIn(): void
    {
        $this->holder()->freeze();
        $waiter = $this->waiter();
        self::assertWithin(1.0, fn () => $this->lock()->inspect()['waiters'] === 1, 'the waiter to be counted');

        self::assertTrue($this->lock()->forceRelease());

        self::assertEndsWithin(0.0, $waiter->result(...));
    }

    public function testAHolderThatWasForcedOutLearnsItAtItsNextRenewal(): void
    {
        $lock = $this->lock($this->lease);
        $lock->acquire();

        $this->elsewhere($lock->forceRelease(...));

        self::assertLostWithin($this->lease / 3, $lock);
    }

    public function testAHolderThatWasForcedOutLearnsItOnReleaseAtTheLatest(): void
    {
        $lock = $this->lock();
        foreach ([fn () => $this->elsewhere($lock->forceRelease(...)), $lock->forceRelease(...)] as $force) {
            $lock->acquire();

            self::assertTrue($force());

            self::assertThrows(LockLostException::class, $lock->release(...));
        }
    }
}
