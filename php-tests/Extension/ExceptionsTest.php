<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use DistLock;
use DistLock\DeadlockException;
use DistLock\Lock;
use DistLock\LockException;
use DistLock\LockLostException;
use DistLock\NotHeldException;
use DistLock\StoreException;
use DistLock\Tests\Harness\TestCase;
use DistLock\TimeoutException;
use DistLock\UnsupportedException;
use Error;
use ReflectionClass;
use RuntimeException;

/** Users' own tests can construct the exceptions and mock the lock. */
final class ExceptionsTest extends TestCase
{
    /** @return array<string, array{string}> */
    public static function classes(): array
    {
        return self::cases([
            LockException::class,
            TimeoutException::class,
            LockLostException::class,
            StoreException::class,
            DeadlockException::class,
            NotHeldException::class,
            UnsupportedException::class,
        ]);
    }

    /** @dataProvider classes */
    public function testItKeepsItsArgumentsAndWhereItWasMade(string $class): void
    {
        $cause = new Error();

        [$made, $line] = [new $class('message', 7, $cause, ['a', "b\0"]), __LINE__];

        self::assertInstanceOf(LockException::class, $made);
        self::assertInstanceOf(RuntimeException::class, $made);
        self::assertSame(['message', 7, $cause, ['a', "b\0"]], self::argumentsOf($made));
        self::assertSame([__FILE__, $line], [$made->getFile(), $made->getLine()]);
    }

    /** @dataProvider classes */
    public function testItNeedsNoArguments(string $class): void
    {
        self::assertSame(['', 0, null, []], self::argumentsOf(new $class()));
    }

    public function testLockLostCarriesTheSectionsOutcomeAlsoThroughSerialization(): void
    {
        // The arguments in the trace include closures, which cannot be serialized.
        $this->iniSet('zend.exception_ignore_args', '1');
        $empty = new LockLostException();
        $copy = unserialize(serialize(new LockLostException(keys: ['key'], sectionCompleted: true, result: [42])));

        self::assertSame([false, null], [$empty->sectionCompleted(), $empty->getResult()]);
        self::assertSame([true, [42], ['key']], [$copy->sectionCompleted(), $copy->getResult(), $copy->getKeys()]);
    }

    public function testASubclassThatSkipsTheConstructorHasNoKeys(): void
    {
        $exception = new class extends LockException {
            public function __construct()
            {
            }
        };

        self::assertSame([], $exception->getKeys());
    }

    public function testTheInterfaceCanBeMockedAndHasEveryInstanceMethod(): void
    {
        $mock = $this->createMock(Lock::class);
        $mock->method('synchronized')->willThrowException(new TimeoutException('busy'));

        self::assertThrows(TimeoutException::class, fn () => $mock->synchronized(self::neverRuns()), 'busy');
        foreach ((new ReflectionClass(DistLock::class))->getMethods() as $method) {
            if (!$method->isStatic() && !str_starts_with($method->name, '__')) {
                self::assertTrue(method_exists(Lock::class, $method->name), $method->name);
            }
        }
    }

    /** @return list<mixed> */
    private static function argumentsOf(LockException $exception): array
    {
        return [$exception->getMessage(), $exception->getCode(), $exception->getPrevious(), $exception->getKeys()];
    }
}
