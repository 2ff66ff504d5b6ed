<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use Closure;
use DistLock;
use DistLock\Interrupted;
use DistLock\LockLostException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Channel;
use DistLock\Tests\Harness\Grant;
use Exception;
use Throwable;

/** A section stops when its hold is lost, however that comes about. */
trait Interruption
{
    public function testASectionThatIsCutOffHasStoppedBeforeTheNextHolderStarts(): void
    {
        $this->beImpatient();
        // The holder's head start is 2% of its lease, and a loaded machine needs some of it.
        $lock = $this->faultyLock(4 * $this->lease);
        $section = function () use (&$waiter, &$lastWrite): void {
            $waiter = $this->waiter();
            $this->network()->blackHoleAll();
            self::work(function () use (&$lastWrite): void {
                $lastWrite = Clock::now();
            });
        };

        $lost = self::assertInterrupted(fn () => $lock->synchronized($section));

        self::assertLessThan($waiter->result()->at, $lastWrite);
        self::assertFalse($lost->sectionCompleted());
        self::assertStringContainsString($this->key, $lost->getPrevious()->getMessage());
    }

    /** @dataProvider dataLosses */
    public function testALossOfDataInterruptsAtTheNextRenewal(Closure $loseData): void
    {
        $lease = 4 * $this->lease;
        $section = function () use ($loseData, &$since): void {
            // Half a restart would leave the store in disorder for the next test.
            DistLock::uninterruptible(fn () => $loseData($this->store()));
            $since = Clock::now();
            self::work();
        };

        self::assertInterrupted(fn () => $this->lock($lease)->synchronized($section));

        self::assertLessThan($lease / 3 + self::SLACK, Clock::now() - ($since ?? Clock::now()));
    }

    /**
     * @testWith [false, false]
     *           [true, true]
     */
    public function testTheEndOfAFixedLeaseOrOfMaxHoldInterrupts(bool $renew, bool $hasMaxHold): void
    {
        $lock = $this->lock($this->lease, renew: $renew, maxHold: $hasMaxHold ? 2 * $this->lease : null);
        $start = Clock::now();

        self::assertInterrupted(fn () => $lock->synchronized(self::work(...)));

        $expected = ($hasMaxHold ? 2 : 1) * $this->lease;
        self::assertGreaterThan(0.9 * $expected, Clock::now() - $start);
        self::assertLessThan($expected + self::SLACK, Clock::now() - $start);
    }

    /**
     * @testWith ["extend"]
     *           ["acquire"]
     */
    public function testALossThatTheSectionFindsAndIgnoresInterruptsAtOnce(string $method): void
    {
        $lock = $this->lock();

        self::assertInterrupted(fn () => $lock->synchronized(function () use ($lock, $method): void {
            $this->store()->wipe();
            try {
                $lock->$method(self::LONG_LEASE);
            } catch (Exception) {
                self::fail('The section went on');
            }
        }));
    }

    public function testAFrozenHolderIsInterruptedWhenItResumes(): void
    {
        $frozen = $this->fork(function (Channel $test): void {
            self::assertInterrupted(fn () => $this->lock($this->lease)->synchronized(function () use ($test): void {
                $test->send();
                self::work();
            }));
        });
        $frozen->receive();
        $frozen->freeze();
        Grant::of($this->lock());

        $frozen->resume();

        self::assertEndsWithin(0.0, $frozen->result(...));
    }

    public function testFinallyAndCatchThrowableRunButCatchExceptionDoesNot(): void
    {
        $ran = [];
        $section = function () use (&$ran): void {
            try {
                self::work();
            } catch (Exception) {
                $ran[] = 'exception';
            } catch (Throwable $error) {
                Clock::sleep(0.05);
                $ran[] = 'throwable';
                throw $error;
            } finally {
                Clock::sleep(0.05);
                $ran[] = 'finally';
            }
        };

        self::assertInterrupted(fn () => $this->lock($this->lease, renew: false)->synchronized($section));

        self::assertSame(['throwable', 'finally'], $ran);
    }

    public function testASwallowedInterruptionComesAgainAndTheSectionStillEndsInLockLost(): void
    {
        $section = function (): array {
            for ($times = []; count($times) < 2;) {
                try {
                    self::work();
                } catch (Interrupted) {
                    $times[] = Clock::now();
                }
            }

            return $times;
        };
        $lock = $this->lock($this->lease, renew: false);

        $lost = self::assertThrows(LockLostException::class, fn () => $lock->synchronized($section));

        [$first, $second] = $lost->getResult();
        self::assertGreaterThan(0.9, $second - $first);
        self::assertLessThan(1.0 + self::SLACK, $second - $first);
    }

    public function testAWaitForAnotherLockEndsWhenTheSectionsOwnIsLost(): void
    {
        $holder = $this->holder();
        $outer = $this->lock($this->lease, renew: false, key: "$this->key-outer");
        $section = fn () => $this->lock()->synchronized(self::neverRuns());

        self::assertEndsWithin($this->lease, fn () => self::assertInterrupted(fn () => $outer->synchronized($section)));

        self::assertWithin(0.0, fn () => $this->store()->waiterCount($this->key) === 0, 'its place to be given up');
        $holder->finish();
    }
}
