<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use Closure;
use DistLock\Tests\Harness\Grant;

/** Each later grant of a key has a larger fence, at no cost in storage. */
trait Fencing
{
    public function testEachGrantHasALargerPositiveFenceWhoeverGetsIt(): void
    {
        $fence = fn () => Grant::of($this->lock())->fence;

        self::assertRising([0, $fence(), $fence(), $this->elsewhere($fence), $fence()]);
    }

    public function testTheFenceStaysTheSameThroughRenewals(): void
    {
        $lock = $this->lock($this->lease);
        $lock->acquire();
        $fence = $lock->fence();

        $this->assertOutlastsItsLease($lock);

        self::assertSame($fence, $lock->fence());
        self::assertSame($fence, $lock->fence($this->key));
    }

    /** @dataProvider dataLosses */
    public function testTheFenceRisesAcrossALossOfData(Closure $loseData): void
    {
        // A burst, in case a counter can run ahead of the clock that it falls back on.
        $fences = array_map(fn () => Grant::of($this->lock())->fence, range(1, 100));
        $loseData($this->store());
        $this->awaitService();

        self::assertRising([...$fences, Grant::of($this->lock())->fence]);
    }

    public function testMoreNamesOnceReleasedLeaveTheStoreNoBigger(): void
    {
        $sizeAfter = function (int $first, int $last): int {
            foreach (range($first, $last) as $number) {
                Grant::of($this->lock(key: "name-$number"));
            }

            return count($this->store()->storedNames());
        };

        $before = $sizeAfter(1, 1000);

        // Receipts expire meanwhile, so the two counts differ by a few. A name left behind would add 300.
        self::assertLessThan($before + 100, $sizeAfter(1001, 1300));
    }
}
