<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock\Support\TempDir;
use DistLock\Tests\Harness\Fork;

/** One holder at a time. */
trait Exclusion
{
    public function testAHeldKeyIsRefusedToOthersUntilItIsReleased(): void
    {
        $holder = $this->holder();
        $lock = $this->lock();
        self::assertFalse($lock->tryAcquire());
        self::assertFalse($lock->isHeld());

        $holder->finish();
        self::assertTrue($lock->tryAcquire());
        $this->assertTaken();
    }

    public function testAHeldKeyDoesNotBlockAnotherKey(): void
    {
        $this->lock()->acquire();

        $this->assertFree("$this->key-other");
    }

    public function testContendingProcessesNeverOverlapAndTheirFencesRise(): void
    {
        $directory = new TempDir();
        $file = "$directory->path/fences";
        touch($file);
        $lock = $this->lock();
        // Two of these at once would lose a line.
        $append = function () use ($file, $lock): void {
            $lines = file_get_contents($file);
            usleep(200);
            file_put_contents($file, $lines . $lock->fence() . "\n");
        };
        $work = fn () => array_map(fn () => $lock->synchronized($append), range(1, 40));

        array_map(fn (Fork $worker) => $worker->result(), array_map(fn () => $this->fork($work), range(1, 6)));

        $fences = array_map(intval(...), (array) file($file));
        self::assertCount(6 * 40, $fences);
        self::assertRising($fences);
    }

    public function testTrySynchronizedRunsTheSectionUnderAFreeKey(): void
    {
        $result = $this->lock()->trySynchronized(function (): string {
            $this->assertTaken();

            return 'ran';
        }, self::neverRuns());

        self::assertSame('ran', $result);
        $this->assertFree();
    }

    public function testTrySynchronizedOnABusyKeyGivesNullOrTheFallbackWithoutWaiting(): void
    {
        $this->holder();
        $lock = $this->lock();

        self::assertNull(self::assertEndsWithin(0, fn () => $lock->trySynchronized(self::neverRuns())));
        self::assertSame('busy', $lock->trySynchronized(self::neverRuns(), fn () => 'busy'));
    }
}
