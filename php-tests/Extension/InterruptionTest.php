<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use Closure;
use DistLock;
use DistLock\Interrupted;
use DistLock\Lease;
use DistLock\LockLostException;
use DistLock\Support\Clock;
use DistLock\Support\Fpm;
use DistLock\Tests\Harness\RedisCase;
use DomainException;
use Error;
use Fiber;
use Generator;
use Throwable;
use TypeError;

/** Where an interruption lands, and where it must not. */
final class InterruptionTest extends RedisCase
{
    private const BRIEF = 0.15;

    /** @var list<mixed> */
    private array $log = [];

    public function testTheStatementAfterABlockedCallDoesNotRun(): void
    {
        self::assertInterrupted(fn () => $this->doomed()->synchronized(function (): void {
            $this->log[] = 'before';
            usleep(300_000);
            $this->log[] = 'after';
        }));

        self::assertSame(['before'], $this->log);
    }

    public function testASectionThatHasOnlyToReturnCompletes(): void
    {
        $lock = $this->doomed();
        $section = fn (): bool => time_nanosleep(0, 300_000_000);

        $lost = self::assertThrows(LockLostException::class, fn () => $lock->synchronized($section));

        self::assertSame([true, true], [$lost->sectionCompleted(), $lost->getResult()]);
    }

    public function testAnExceptionOnItsWayToACatchBlockIsReplacedSoThatTheBlockIsNotCutShort(): void
    {
        $lock = $this->lock();

        $lost = self::assertInterrupted(fn () => $lock->synchronized(function () use ($lock): void {
            $this->store()->wipe();
            try {
                $lock->extend(1);
            } catch (Throwable $error) {
                $this->linger('rolled back');
                throw $error;
            }
        }));

        self::assertSame(['rolled back'], $this->log);
        self::assertInstanceOf(LockLostException::class, $lost->getPrevious()->getPrevious());
    }

    public function testAFinallyBlockThatIsRunningGetsASecond(): void
    {
        $section = function (): void {
            try {
                $this->log[] = 'tried';
            } finally {
                $this->linger('cleaned up');
                self::work();
            }
        };

        self::assertInterrupted(fn () => $this->doomed()->synchronized($section));

        self::assertSame(['tried', 'cleaned up'], $this->log);
    }

    /** @return array<string, array{Closure(Closure): mixed}> */
    public static function shelters(): array
    {
        $destructible = static fn (Closure $body) => new class ($body) {
            public function __construct(public mixed $body, public mixed $cycle = null)
            {
            }

            public function __destruct()
            {
                ($this->body)();
            }
        };
        $onSignal = static fn (bool $async) => static function (Closure $body) use ($async): void {
            pcntl_async_signals($async);
            pcntl_signal(SIGUSR1, $body);
            array_map(posix_kill(...), [getmypid()], [SIGUSR1]);
            pcntl_signal_dispatch();
        };

        return array_map(static fn (Closure $shelter) => [$shelter], [
            'a destructor' => $destructible,
            'the garbage collector' => static function (Closure $body) use ($destructible): void {
                $object = $destructible($body);
                $object->cycle = $object;
                unset($object);
                gc_collect_cycles();
            },
            'an asynchronous signal handler' => $onSignal(true),
            'a dispatched signal handler' => $onSignal(false),
            'an autoloader' => static fn (Closure $body) => [spl_autoload_register($body), class_exists('Missing')],
            'an error handler' => static fn (Closure $body) => [set_error_handler($body), [][0]],
            'an output handler' => static fn (Closure $body) => [ob_start($body), ob_end_clean()],
            'a generator that is destroyed' => static fn (Closure $body) => (static function () use ($body): Generator {
                try {
                    yield;
                } finally {
                    $body();
                }
            })()->current(),
            'another Fiber' => self::inFiber(...),
            'a step' => DistLock::uninterruptible(...),
        ]);
    }

    /** @dataProvider shelters */
    public function testItWaitsForTheEndOf(Closure $shelter): void
    {
        $log = $this->elsewhere(function () use ($shelter): array {
            self::assertInterrupted(fn () => $this->doomed()->synchronized(function () use ($shelter): void {
                $shelter(fn () => $this->linger('whole'));
                self::work();
            }));

            return $this->log;
        });

        self::assertSame(['whole'], $log);
    }

    /** @return array<string, array{Closure(Closure): mixed}> */
    public static function relays(): array
    {
        $generator = static fn (Closure $body): Generator => yield $body();

        return array_map(static fn (Closure $relay) => [$relay], [
            'array_map' => static fn (Closure $body) => array_map(static fn () => $body(), [1]),
            'a generator' => static fn (Closure $body) => [...(static fn () => yield from $generator($body))()],
            'eval' => static fn (Closure $body) => eval('$body();'),
            'a magic method' => static fn (Closure $body) => (new class ($body) {
                public function __construct(private Closure $body)
                {
                }

                public function __get(string $name): mixed
                {
                    return ($this->body)();
                }
            })->anything,
            ...(PHP_VERSION_ID < 80400 ? [] : ['a property hook' => static fn (Closure $body) => eval(
                '$object = new class { public mixed $hooked { set => $value(); } }; $object->hooked = $body;'
            )]),
        ]);
    }

    /** @dataProvider relays */
    public function testItPassesThrough(Closure $relay): void
    {
        self::assertInterrupted(fn () => $this->doomed()->synchronized(fn () => $relay(self::work(...))));
    }

    public function testTheSectionOfALeaseThatWasTakenOverIsInterrupted(): void
    {
        ini_set('distlock.ttl', '3');

        self::assertInterrupted(fn () => $this->takenLease()->synchronized(function (): void {
            $this->store()->wipe();
            self::work();
        }));
    }

    public function testItPassesThroughTheSectionOfALease(): void
    {
        $lease = $this->takenLease();

        self::assertInterrupted(fn () => $this->doomed('outer')->synchronized(
            fn () => $lease->synchronized(fn () => self::work()),
        ));
    }

    public function testAHoldFromAcquireIsNeverInterrupted(): void
    {
        $manual = $this->doomed();
        $manual->acquire();

        $this->lock(key: 'other')->synchronized(fn () => $this->linger('whole'));

        self::assertSame([false, ['whole']], [$manual->isHeld(), $this->log]);
    }

    public function testResetInterruptsTheSectionThatItLeavesWithoutALock(): void
    {
        self::assertInterrupted(fn () => $this->lock()->synchronized(fn () => [DistLock::reset(), self::work()]));
    }

    public function testASuspendedFiberCostsNothingAndIsInterruptedWhenItResumes(): void
    {
        $fiber = new Fiber(fn () => $this->doomed()->synchronized(function (): void {
            Fiber::suspend();
            $this->log[] = 'resumed';
        }));
        $fiber->start();
        $this->linger('main');
        $switches = getrusage()['ru_nvcsw'];

        usleep(200_000);

        self::assertLessThan(20, getrusage()['ru_nvcsw'] - $switches);
        self::assertInterrupted($fiber->resume(...));
        self::assertSame(['main'], $this->log);
    }

    public function testAFiberThatIsBeingDestroyedIsLeftToUnwind(): void
    {
        $fiber = new Fiber(fn () => $this->doomed()->synchronized(function (): void {
            try {
                Fiber::suspend();
            } finally {
                Clock::sleep(self::BRIEF + 1.1);
                $this->log[] = 'unwound';
            }
        }));
        $fiber->start();

        unset($fiber);

        self::assertSame(['unwound'], $this->log);
    }

    public function testAForkedChildIsNotInterruptedForItsParentsHoldButIsForItsOwn(): void
    {
        self::assertInterrupted(function () use (&$child): void {
            $this->doomed()->synchronized(function () use (&$child): void {
                $child = $this->fork(function (): array {
                    $this->lock(key: 'good')->synchronized(fn () => $this->linger('whole'));

                    return self::assertInterrupted(fn () => $this->doomed('own')->synchronized(self::work(...)))
                        ->getKeys();
                });
                self::work();
            });
        });

        self::assertSame(['own'], $child->result());
    }

    /**
     * @testWith [true]
     *           [false]
     */
    public function testAnOuterLossStopsAndReleasesAnInnerSectionWhateverItsOwnSetting(bool $interrupt): void
    {
        $inner = new DistLock($this->key, dsn: $this->redis->dsn(), interrupt: $interrupt);

        $lost = self::assertInterrupted(fn () => $this->doomed('outer')->synchronized(function () use ($inner): void {
            throw self::assertThrows(Interrupted::class, fn () => $inner->synchronized(self::work(...)), 'outer');
        }));

        self::assertSame(['outer'], $lost->getKeys());
        $this->assertFree();
    }

    public function testAnInnerLossLeavesTheOuterSectionRunning(): void
    {
        $this->lock(key: 'outer')->synchronized(function (): void {
            self::assertInterrupted(fn () => $this->doomed()->synchronized(self::work(...)));
            $this->linger('whole');
        });

        self::assertSame(['whole'], $this->log);
    }

    public function testWhenBothAreLostOnlyTheOuterSectionEndsTheInterruption(): void
    {
        $lock = $this->doomed();

        self::assertInterrupted(fn () => $lock->synchronized(function () use ($lock): void {
            $error = self::assertThrows(Interrupted::class, fn () => $lock->synchronized(self::work(...)));
            $this->linger('rolled back');
            throw $error;
        }));

        self::assertSame(['rolled back'], $this->log);
    }

    public function testAnOuterLockWithInterruptOffStopsNothing(): void
    {
        $outer = $this->uninterruptedLock(self::BRIEF, renew: false);
        $section = fn () => $this->lock(key: 'inner')->synchronized(fn () => $this->linger('whole'));

        $lost = self::assertThrows(LockLostException::class, fn () => $outer->synchronized($section));

        self::assertSame([true, ['whole']], [$lost->sectionCompleted(), $this->log]);
    }

    public function testAnInterruptionComesAsTheOutermostStepEndsAndSaysThatItCompleted(): void
    {
        $lost = self::assertInterrupted(fn () => $this->doomed()->synchronized(function (): void {
            DistLock::uninterruptible(function (): string {
                DistLock::uninterruptible(fn () => $this->linger('charged'));
                $this->linger('recorded');

                return 'receipt';
            });
            $this->log[] = 'after';
        }));

        self::assertSame(['charged', 'recorded'], $this->log);
        self::assertSame([true, 'receipt'], [$lost->getPrevious()->stepCompleted(), $lost->getPrevious()->getResult()]);
    }

    public function testASectionThatEndsWithItsStepCompletes(): void
    {
        $lock = $this->doomed();
        $section = fn () => DistLock::uninterruptible(fn () => $this->linger('charged') ?? 'receipt');

        $lost = self::assertThrows(LockLostException::class, fn () => $lock->synchronized($section));

        self::assertSame([true, 'receipt'], [$lost->sectionCompleted(), $lost->getResult()]);
    }

    public function testWhatAStepThrowsIsKept(): void
    {
        $failure = new DomainException();
        $step = fn () => $this->linger('tried') ?? throw $failure;
        self::assertSame($failure, self::assertThrows(DomainException::class, fn () => DistLock::uninterruptible(
            fn () => throw $failure,
        )));

        $lost = self::assertInterrupted(fn () => $this->doomed()->synchronized(
            fn () => DistLock::uninterruptible($step),
        ));

        $interruption = $lost->getPrevious();
        self::assertSame([false, $failure], [$interruption->stepCompleted(), $interruption->getPrevious()]);
    }

    public function testAStepDoesNotStartOnceTheHoldIsLost(): void
    {
        $lock = $this->doomed();

        $lost = self::assertInterrupted(fn () => $lock->synchronized(function () use ($lock): void {
            while ($lock->isHeld()) {
                // This sees the loss before the watchdog wakes.
            }
            DistLock::uninterruptible(self::neverRuns());
        }));

        self::assertFalse($lost->getPrevious()->stepCompleted());
    }

    public function testAStepProtectsOnlyItsOwnFiberAlsoWhileSuspended(): void
    {
        $fiber = new Fiber(fn () => $this->doomed('fiber')->synchronized(function (): void {
            DistLock::uninterruptible(fn () => [Fiber::suspend(), $this->linger('whole')]);
            self::work();
        }));
        $fiber->start();

        self::assertInterrupted(fn () => $this->doomed()->synchronized(self::work(...)));

        self::assertInterrupted($fiber->resume(...));
        self::assertSame(['whole'], $this->log);
    }

    public function testExitInAStepIsNotReplaced(): void
    {
        $fork = $this->fork(fn () => $this->doomed()->synchronized(function (): void {
            DistLock::uninterruptible(fn () => $this->linger('whole') ?? exit(3));
        }));

        self::assertSame(3, $fork->wait());
    }

    public function testEndlessRecursionThroughStepsAndSectionsEndsInAnError(): void
    {
        $lock = $this->lock();
        $steps = function () use (&$steps): void {
            DistLock::uninterruptible($steps);
        };
        $sections = function (int $left) use ($lock, $steps, &$sections): void {
            $lock->synchronized($left > 1 ? fn () => $sections($left - 1) : $steps);
        };
        $recurse = fn () => self::assertThrows(Error::class, fn () => $sections(512))->getMessage();

        self::assertStringContainsString('nested 256 deep', $this->elsewhere(fn () => self::inFiber($recurse)));
    }

    public function testAGeneratorIsNoStep(): void
    {
        self::assertThrows(TypeError::class, fn () => DistLock::uninterruptible(fn () => yield), 'generator');
    }

    /** @group fpm */
    public function testAFatalErrorInAStepLeavesNothingToShutdownFunctionsOrTheNextRequest(): void
    {
        $fpm = new Fpm(['distlock.dsn' => $this->redis->dsn(), 'display_errors' => '0']);
        try {
            $bodies = array_map(fn () => $fpm->request(self::fixture('fatal-step')), [1, 2]);
        } finally {
            $fpm->stop();
        }

        self::assertSame(array_fill(0, 2, 'interrupted, in the step, interrupted, '), $bodies);
    }

    /** A lock that is lost soon after it is taken. */
    private function doomed(?string $key = null): DistLock
    {
        return $this->lock(self::BRIEF, renew: false, key: $key);
    }

    private function takenLease(): Lease
    {
        $lease = new Lease($this->key, self::LONG_LEASE, dsn: $this->store()->dsn());
        self::assertTrue($lease->tryAcquire());

        return $lease;
    }

    /** Outlasts a doomed lock, and logs that it was not stopped. */
    private function linger(string $entry): void
    {
        Clock::sleep(self::BRIEF + 0.05);
        $this->log[] = $entry;
    }
}
