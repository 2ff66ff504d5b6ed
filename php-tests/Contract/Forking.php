<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock;
use DistLock\NotHeldException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Channel;
use DistLock\Tests\Harness\Fork;
use DistLock\Tests\Harness\Grant;

/** A forked child is a stranger to its parent's holds and connections. */
trait Forking
{
    public function testAChildThatExitsLeavesItsParentHoldingAndRenewing(): void
    {
        $lock = $this->lock($this->lease);
        $lock->acquire();

        $this->elsewhere(fn () => null);
        $this->elsewhere(DistLock::reset(...));

        $this->assertOutlastsItsLease($lock);
        $lock->release();
        $this->assertFree();
    }

    public function testAChildNeitherReentersNorReleasesItsParentsHold(): void
    {
        $lock = $this->lock();
        $lock->acquire();

        $seen = $this->elsewhere(function () use ($lock): array {
            self::assertThrows(NotHeldException::class, $lock->release(...));

            return [$lock->isHeld(), $lock->holdCount(), $lock->tryAcquire()];
        });

        self::assertSame([false, 0, false], $seen);
        $this->assertTaken();
    }

    public function testAChildThatReturnsThroughItsParentsSectionGetsTheResultAndReleasesNothing(): void
    {
        $parent = $this->fork(function (Channel $test): string {
            $result = $this->lock()->synchronized(function () use ($test): string {
                if (pcntl_fork() === 0) {
                    return 'child';
                }
                pcntl_wait($status);
                $test->receive();

                return 'parent';
            });

            return "$result returned";
        });

        self::assertSame('child returned', $parent->receive());
        $this->assertTaken();
        self::assertSame('parent returned', $parent->finish());
    }

    public function testAChildDoesNotKeepItsKilledParentsHoldAlive(): void
    {
        $parent = $this->fork(function (Channel $test): void {
            $this->lock($this->lease)->acquire();
            if (pcntl_fork() === 0) {
                // A hold of its own gives the child a watchdog.
                $this->lock($this->lease, key: "$this->key-child")->acquire();
                $test->send();
            }
            $test->receive();
        });
        $parent->receive();

        $parent->kill();

        self::assertTrue($this->lock()->tryAcquire($this->lease + self::SLACK));
        $this->assertTaken("$this->key-child");
        $parent->send();
    }

    public function testAChildForkedBeforeFirstUseTakesAndRenewsALock(): void
    {
        $ini = ['distlock.dsn' => $this->store()->dsn(), 'distlock.ttl' => (string) $this->lease];

        $output = self::outputOf(self::script('fork-first', ['KEY' => $this->key], $ini));

        self::assertSame("child held\nchild exited with 0\n", $output);
    }

    public function testChildrenForkedAmidRenewalsRenewTheirOwnLocksAndExit(): void
    {
        $locks = [];
        foreach (range(1, 100) as $number) {
            $locks[] = $lock = $this->lock(3 * $this->lease, key: "$this->key-parent-$number");
            $lock->acquire();
        }
        $children = [];
        foreach (range(1, 20) as $number) {
            $own = $this->lock($this->lease, key: "$this->key-child-$number");
            $children[] = $this->fork(fn () => $own->synchronized(function () use ($own): bool {
                Clock::sleep(1.3 * $this->lease);

                return $own->isHeld();
            }));
            Clock::sleep($this->lease / 20);
        }

        self::assertSame(array_fill(0, 20, true), array_map(fn (Fork $child) => $child->result(), $children));
        self::assertSame([], array_filter($locks, fn (DistLock $lock) => !$lock->isHeld()));
    }

    public function testParentAndChildWorkingAtOnceEachGetTheirOwnReplies(): void
    {
        $this->holder();
        $free = $this->lock(key: "$this->key-free");
        Grant::of($free);
        $child = $this->fork(fn () => array_filter(range(1, 300), fn () => $this->lock()->tryAcquire()));

        self::assertRising(array_map(fn () => Grant::of($free)->fence, range(1, 300)));
        self::assertSame([], $child->result());
    }
}
