<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use ArgumentCountError;
use DistLock;
use DistLock\Lock;
use DistLock\NotHeldException;
use DistLock\Tests\Harness\Channel;
use DistLock\Tests\Harness\RedisCase;
use DomainException;
use Error;
use Exception;
use Fiber;
use ReflectionClass;
use ReflectionException;
use stdClass;
use WeakReference;

/** How sections are called, and what they may do to the lock without harming the process. */
final class SectionTest extends RedisCase
{
    public function testOnlyASectionThatRequiresAnArgumentIsGivenTheLock(): void
    {
        $lock = $this->lock();

        self::assertSame($lock, $lock->synchronized(fn (Lock $given) => $given));
        self::assertSame($lock, $lock->trySynchronized(fn (Lock $given) => $given));
        self::assertSame('default', $lock->synchronized(fn ($optional = 'default') => $optional));
        self::assertSame([], $lock->synchronized(fn (...$arguments) => $arguments));
    }

    public function testTheShortestSpellingThatThisPhpAllowsWorks(): void
    {
        ini_set('distlock.dsn', $this->redis->dsn());
        $key = $this->key;
        $new = PHP_VERSION_ID >= 80400 ? 'new DistLock($key)' : '(new DistLock($key))';

        self::assertTrue(eval("return $new" . '->synchronized(fn ($lock) => $lock->isHeld());'));
        $this->assertFree($key);
    }

    public function testEveryKindOfCallableIsASection(): void
    {
        $lock = $this->lock();
        $object = new class {
            public function __invoke(): string
            {
                return 'invoked';
            }

            /** @param list<mixed> $arguments */
            public function __call(string $name, array $arguments): string
            {
                return $name;
            }
        };

        self::assertSame(getmypid(), $lock->synchronized('getmypid'));
        self::assertSame('invoked', $lock->synchronized($object));
        self::assertSame('magic', $lock->synchronized([$object, 'magic']));
        self::assertSame('private', $lock->synchronized([$this, 'privateSection']));
        self::assertSame('private', $lock->synchronized(self::class . '::privateSection'));
    }

    public function testAResultReturnedByReferenceComesBackAsAValue(): void
    {
        $original = [1];

        $result = $this->lock()->synchronized(function &() use (&$original): array {
            return $original;
        });
        $result[] = 2;

        self::assertSame([[1], [1, 2]], [$original, $result]);
    }

    public function testASectionThatRequiresTwoArgumentsFailsWithoutKeepingTheLock(): void
    {
        self::assertThrows(ArgumentCountError::class, fn () => $this->lock()->synchronized(fn ($one, $two) => null));

        $this->assertFree();
    }

    public function testNeitherTheLockNorTheSectionNorItsResultIsKeptAlive(): void
    {
        $lock = $this->lock();
        $section = fn (Lock $given) => new stdClass();
        $references = array_map(WeakReference::create(...), [$lock, $section, $lock->synchronized($section)]);

        unset($lock, $section);

        self::assertSame([null, null, null], array_map(fn (WeakReference $each) => $each->get(), $references));
    }

    public function testGrantsAndErrorsLeakNoPhpMemory(): void
    {
        $cycles = function (): int {
            foreach (range(1, 1000) as $number) {
                $lock = $this->lock(key: "key-$number");
                try {
                    $lock->synchronized(fn (Lock $given) => str_repeat('x', $given->holdCount() * 100));
                    $lock->release();
                } catch (NotHeldException $error) {
                    $error->getKeys();
                }
            }

            return memory_get_usage();
        };

        self::assertLessThan($cycles() + 4096, $cycles());
    }

    public function testEndlessRecursionThroughTheBusyCallbackEndsInAnError(): void
    {
        $this->holder();
        $retry = function () use (&$retry): void {
            $this->lock()->trySynchronized(self::neverRuns(), $retry);
        };

        $this->elsewhere(function () use ($retry): void {
            self::assertThrows(\Error::class, fn () => self::inFiber($retry), 'nested');
        });

        $this->assertTaken();
    }

    public function testEndlessRecursionEndsInAnErrorAndReleases(): void
    {
        $lock = $this->lock();
        $depthReached = function () use ($lock): int {
            $depth = 0;
            $recurse = function () use ($lock, &$depth, &$recurse): void {
                $depth++;
                $lock->synchronized($recurse);
            };
            self::assertThrows(Error::class, fn () => $lock->synchronized($recurse));
            $this->assertFree();

            return $depth;
        };

        self::assertSame([512, 512], $this->elsewhere(fn () => [$depthReached(), self::inFiber($depthReached)]));
    }

    public function testConstructingAgainInsideASectionStillReleasesTheFirstKey(): void
    {
        $lock = $this->lock();

        $lock->synchronized(fn () => $lock->__construct('another key', dsn: $this->redis->dsn()));

        $this->assertFree();
    }

    public function testACloneIsTheSameLock(): void
    {
        $lock = $this->lock();
        $lock->acquire();

        (clone $lock)->release();

        $this->assertFree();
    }

    public function testALockCannotBeSerializedOrUsedUnconstructed(): void
    {
        $lock = $this->lock();

        self::assertThrows(Exception::class, fn () => serialize($lock));
        self::assertThrows(Exception::class, fn () => unserialize('O:8:"DistLock":0:{}'));
        $class = new ReflectionClass(DistLock::class);
        self::assertThrows(ReflectionException::class, $class->newInstanceWithoutConstructor(...));
    }

    public function testFibersMayLeaveTheirSectionsInAnyOrder(): void
    {
        $fibers = [];
        foreach (['a', 'b', 'c'] as $key) {
            $fibers[$key] = new Fiber(fn () => $this->lock(key: $key)->synchronized(fn () => Fiber::suspend()));
            $fibers[$key]->start();
        }

        $fibers['a']->resume('result');
        self::assertThrows(DomainException::class, fn () => $fibers['c']->throw(new DomainException()));

        self::assertSame('result', $fibers['a']->getReturn());
        $this->assertFree('a');
        $this->assertTaken('b');
        $this->assertFree('c');
    }

    public function testTheWatchdogDoesNotTakeSignalsThatPhpHasBlocked(): void
    {
        $worker = $this->fork(function (Channel $test): int|false {
            $lock = $this->lock(2 * $this->lease);
            $lock->acquire();
            self::assertIsRenewed($lock);
            pcntl_sigprocmask(SIG_BLOCK, [SIGTERM]);
            $test->send();
            $test->receive();

            return pcntl_sigtimedwait([SIGTERM], $info, 5);
        });
        $worker->receive();

        $worker->signal(SIGTERM);

        self::assertSame(SIGTERM, $worker->finish());
    }

    private static function privateSection(): string
    {
        return 'private';
    }
}
