<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock;
use DistLock\LockLostException;
use DistLock\NotHeldException;
use DistLock\Support\Clock;
use DistLock\Support\TempDir;
use DistLock\Tests\Harness\Fork;
use DistLock\TimeoutException;
use ValueError;

/** A lock on a list takes all of its keys or none. The test's own key is the middle one of three. */
trait SeveralKeys
{
    public function testAListTakesEachKeyOnceAndFreesThemAll(): void
    {
        $keys = $this->threeKeys();
        $lock = $this->lockOn([...array_reverse($keys), $this->key]);
        $before = $this->lock()->synchronized(fn (DistLock $alone) => $alone->fence());

        $lock->synchronized(function () use ($lock, $keys, $before): void {
            array_map($this->assertTaken(...), $keys);
            self::assertSame([1, 1], [$lock->holdCount(), $this->lock()->holdCount()]);
            self::assertSame($this->lock()->fence(), $lock->fence($this->key));
            self::assertGreaterThan($before, $lock->fence($this->key));
            self::assertThrows(ValueError::class, $lock->fence(...), 'several keys');
        });

        array_map($this->assertFree(...), $keys);
    }

    public function testAListWithABusyKeyTakesNoneAndNamesThatKey(): void
    {
        [$first, , $last] = $keys = $this->threeKeys();
        $this->holder();
        $lock = $this->lockOn($keys);

        self::assertFalse($lock->tryAcquire());
        $timeout = self::assertThrows(TimeoutException::class, fn () => $lock->acquire(0.1), "\"$this->key\"");

        self::assertSame($keys, $timeout->getKeys());
        self::assertFalse($this->lock(key: $first)->isHeld());
        array_map($this->assertFree(...), [$first, $last]);
    }

    public function testAListReentersTheKeysThatItsOwnerHolds(): void
    {
        [$first] = $keys = $this->threeKeys();
        $alone = $this->lock();
        $alone->acquire();
        $list = $this->lockOn($keys);
        self::assertThrows(NotHeldException::class, $list->release(...));

        self::assertSame(2, $list->synchronized($alone->holdCount(...)));

        self::assertSame([1, false], [$alone->holdCount(), $list->isHeld()]);
        $this->assertTaken();
        $this->assertFree($first);
    }

    public function testListsInAnyOrderAndSingleKeysNeitherOverlapNorDeadlockNorStarve(): void
    {
        [$a, $b, $c] = $this->threeKeys();
        $directory = new TempDir();
        $count = function (string $key) use ($directory): void {
            $value = (int) @file_get_contents("$directory->path/$key");
            usleep(200);
            file_put_contents("$directory->path/$key", $value + 1);
        };
        $work = fn (array $keys) => $this->fork(function () use ($keys, $count): void {
            foreach (range(1, 15) as $round) {
                $this->lockOn($keys)->synchronized(fn () => array_map($count, $keys));
            }
        });

        array_map(fn (Fork $it) => $it->result(), array_map($work, [[$a, $b, $c], [$c, $b, $a], [$c, $a], [$b]]));

        $totals = array_map(fn (string $key) => file_get_contents("$directory->path/$key"), [$a, $b, $c]);
        self::assertSame(['45', '45', '45'], $totals);
    }

    public function testAWaitForALaterKeyDoesNotEatTheFixedLeaseOfAnEarlierOne(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $list = new DistLock($this->threeKeys(), $this->lease, dsn: $this->store()->dsn(), renew: false);
        $waiter = $this->queued(function () use ($list): float {
            $list->acquire();
            $remaining = $list->remaining();
            self::assertLostWithin($this->lease, $list);

            return $remaining;
        });
        Clock::sleep(1.3 * $this->lease);

        $lock->release();

        self::assertGreaterThan($this->lease / 4, $waiter->result());
    }

    public function testAListStartsOverWhenASignalHandlerReleasesOneOfItsKeys(): void
    {
        [$first] = $keys = $this->threeKeys();
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->queued(function ($test) use ($first, $keys): bool {
            pcntl_async_signals(true);
            pcntl_signal(SIGUSR1, fn () => $test->send($this->lock(key: $first)->release()));

            return $this->lockOn($keys)->tryAcquire(15.0) && $this->lock(key: $first)->isHeld();
        });
        $waiter->signal(SIGUSR1);
        $waiter->receive();

        $lock->release();

        self::assertTrue($waiter->result());
    }

    public function testTheLossOfOneKeyInterruptsTheListsSectionAndFreesTheOthers(): void
    {
        $keys = $this->threeKeys();

        self::assertInterrupted(fn () => $this->lockOn($keys, $this->lease)->synchronized(function (): void {
            $this->elsewhere($this->lock()->forceRelease(...));
            self::work();
        }));

        array_map($this->assertFree(...), $keys);
    }

    public function testAListWhoseKeyVanishedUnnoticedReportsThatOnRelease(): void
    {
        $lock = $this->lockOn($this->threeKeys());
        $lock->acquire();

        $this->elsewhere($this->lock()->forceRelease(...));

        self::assertThrows(LockLostException::class, $lock->release(...));
    }

    public function testAListWhoseRepliesAreLostIsTakenOnceAndReleasedWithoutALoss(): void
    {
        $keys = $this->threeKeys();
        $lock = new DistLock($keys, self::LONG_LEASE, dsn: $this->store()->faultyDsn());
        $lock->synchronized(fn () => null);

        foreach ([$lock->acquire(...), $lock->release(...)] as $step) {
            $this->network()->dropReplyTo($this->key, cut: true);
            $step();
            $this->assertFaultStruck();
        }

        array_map($this->assertFree(...), $keys);
    }

    /** @return list<string> in the order of their bytes */
    private function threeKeys(): array
    {
        $id = substr($this->key, -8);

        return ["a-$id", $this->key, "z-$id"];
    }

    /** @param list<string> $keys */
    private function lockOn(array $keys, float $ttl = self::LONG_LEASE): DistLock
    {
        return new DistLock($keys, $ttl, 15.0, $this->store()->dsn());
    }
}
