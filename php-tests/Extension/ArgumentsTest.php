<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use ArgumentCountError;
use DistLock;
use DistLock\Tests\Harness\RedisCase;
use ReflectionClass;
use stdClass;
use TypeError;
use ValueError;

/** Bad arguments are refused by name, before any I/O. */
final class ArgumentsTest extends RedisCase
{
    /** @return iterable<string, array{string, mixed}> */
    public static function badValues(): iterable
    {
        $values = [
            'key' => ['', str_repeat('k', 1025)],
            'ttl' => [0.0001, 0.049, 0, -1, NAN, INF, 367 * 86400, 1e300],
            'wait' => [-1, -0.001, NAN, -INF],
            'maxHold' => [0, -1, NAN],
        ];
        foreach ($values as $name => $list) {
            foreach ($list as $value) {
                $shown = is_string($value) ? 'of ' . strlen($value) . ' bytes' : var_export($value, true);
                yield "$name $shown" => [$name, $value];
            }
        }
    }

    /** @dataProvider badValues */
    public function testTheConstructorRefuses(string $name, mixed $value): void
    {
        self::assertThrows(ValueError::class, fn () => $this->construct([$name => $value]), "\$$name");
    }

    /** @return array<string, array{string, mixed}> */
    public static function badTypes(): array
    {
        return [
            'an integer key' => ['key', 5],
            'a null key' => ['key', null],
            'an object as key' => ['key', new stdClass()],
            'a numeric string as ttl' => ['ttl', '5'],
            'an array as wait' => ['wait', []],
            'an integer DSN' => ['dsn', 6379],
            'an integer as renew' => ['renew', 1],
            'a boolean maxHold' => ['maxHold', true],
        ];
    }

    /** @dataProvider badTypes */
    public function testStrictTypesRefuse(string $name, mixed $value): void
    {
        self::assertThrows(TypeError::class, fn () => $this->construct([$name => $value]), "\$$name");
    }

    public function testWeakModeCoercesAsPhpsOwnFunctionsDo(): void
    {
        // A call made by an internal function is always weak.
        $lock = (new ReflectionClass(DistLock::class))->newInstance(42, '5', '0', $this->redis->dsn(), 0);

        $lock->acquire();

        self::assertEqualsWithDelta(5, $lock->remaining(), self::SLACK);
        $this->assertTaken('42');
    }

    public function testTheLimitsThemselvesAreAccepted(): void
    {
        self::assertFalse($this->lock(0.05)->isHeld());
        self::assertTrue($this->lock(365 * 86400, 1e300, maxHold: 1e300)->tryAcquire(1e300));
    }

    public function testNamedArgumentsMaySkipAnyOthers(): void
    {
        $lock = new DistLock(maxHold: 5, dsn: $this->redis->dsn(), key: $this->key);

        self::assertTrue($lock->tryAcquire(wait: 0));
        self::assertEqualsWithDelta(5, $lock->trySynchronized(section: $lock->remaining(...)), self::SLACK);
    }

    public function testTheWrongNumberOfArgumentsIsRefused(): void
    {
        self::assertThrows(ArgumentCountError::class, fn () => new DistLock());
        self::assertThrows(ArgumentCountError::class, fn () => $this->lock()->synchronized());
        self::assertThrows(ArgumentCountError::class, fn () => $this->lock()->acquire(1, 2));
    }

    public function testMethodsRefuseBadArgumentsBeforeAnyIo(): void
    {
        $lock = $this->faultyLock();

        foreach ([-1, NAN] as $bad) {
            self::assertThrows(ValueError::class, fn () => $lock->acquire($bad), '$wait');
            self::assertThrows(ValueError::class, fn () => $lock->tryAcquire($bad), '$wait');
        }
        self::assertThrows(TypeError::class, fn () => $lock->synchronized('no_such_function'), '$section');
        self::assertThrows(TypeError::class, fn () => $lock->trySynchronized(self::neverRuns(), 'nor_this'), '$busy');
        self::assertThrows(TypeError::class, fn () => $lock->synchronized(fn () => yield), 'enerator');
        self::assertThrows(TypeError::class, fn () => $lock->trySynchronized(fn () => yield), 'enerator');
        self::assertSame(0, $this->network()->connections());
    }

    public function testBadArgumentsLeaveAHoldAsItWas(): void
    {
        $lock = $this->lock();
        $lock->acquire();

        foreach ([0, -1, 0.0001, NAN, INF, 1e300] as $bad) {
            self::assertThrows(ValueError::class, fn () => $lock->extend($bad), '$ttl');
        }
        self::assertThrows(ValueError::class, fn () => $lock->fence('another key'), '$key');

        self::assertEqualsWithDelta(self::LONG_LEASE, $lock->remaining(), self::SLACK);
    }

    /** @param array<string, mixed> $arguments */
    private function construct(array $arguments): DistLock
    {
        return new DistLock(...$arguments + ['key' => $this->key, 'dsn' => $this->redis->dsn()]);
    }
}
