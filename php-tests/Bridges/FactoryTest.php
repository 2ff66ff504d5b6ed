<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges;

use Closure;
use DistLock;
use DistLock\Bridge\DistLockFactory;
use DistLock\Bridge\LockFactory;
use DistLock\Bridge\Options;
use DistLock\Bridge\Testing\FakeLockFactory;
use DistLock\Lock;
use DistLock\LockLostException;
use DistLock\StoreException;
use ReflectionMethod;
use RuntimeException;
use Throwable;

final class FactoryTest extends BridgeCase
{
    public function testTheFactoryPassesItsOptionsOnAndHidesItsPassword(): void
    {
        $locks = new DistLockFactory($this->store()->dsn());

        $locks->create($this->key, new Options(ttl: 100.0))->acquire();
        $locks->shared('shared', new Options(ttl: 100.0, maxHold: 50.0))->acquire();

        self::assertEqualsWithDelta([100.0, 50.0], [$this->timeLeft(), $this->timeLeft('shared')], 5.0);
        self::assertStringNotContainsString('hunter2', print_r(new DistLockFactory('redis://:hunter2@/a.sock'), true));
    }

    public function testTheOptionsAreTheConstructorsArgumentsWithTheirDefaults(): void
    {
        $defaults = [];
        foreach ((new ReflectionMethod(DistLock::class, '__construct'))->getParameters() as $parameter) {
            if (!in_array($parameter->name, ['key', 'dsn'], true)) {
                $defaults[$parameter->name] = $parameter->getDefaultValue();
            }
        }

        self::assertSame($defaults, get_object_vars(new Options()));
    }

    /**
     * @dataProvider scenarios
     * @param Closure(LockFactory): list<Closure> $scenario
     */
    public function testTheFakeAnswersAsTheRealLockDoes(Closure $scenario): void
    {
        $this->holder($this->lock(key: 'busy'));
        $fake = new FakeLockFactory();
        $fake->busy('busy');

        $real = array_map(self::outcome(...), $scenario(new DistLockFactory($this->store()->dsn())));

        self::assertSame($real, array_map(self::outcome(...), $scenario($fake)));
    }

    public static function scenarios(): iterable
    {
        yield 're-entry' => [fn (LockFactory $locks) => [
            ...self::questions($lock = $locks->create('a')),
            $lock->acquire(...),
            fn () => $locks->create(['a', 'b', 'a'])->synchronized(fn (Lock $both) => [
                array_map(self::outcome(...), [$both->fence(...), $both->release(...), $both->holdCount(...)]),
                $both->fence('a') === $lock->fence(),
                $lock->holdCount(),
            ]),
            ...self::questions($lock),
            fn () => $lock->synchronized(fn () => throw new RuntimeException()),
            fn () => $lock->synchronized(fn ($optional = 'default') => $optional),
            fn () => $lock->synchronized(fn () => $lock->release()),
            ...self::questions($lock),
        ]];
        yield 'busy' => [fn (LockFactory $locks) => [
            ($lock = $locks->create(['a', 'busy'], new Options(wait: 0.0)))->acquire(...),
            $lock->tryAcquire(...),
            fn () => $lock->synchronized(fn () => 'ran'),
            fn () => [$lock->trySynchronized(fn () => 'ran'), $lock->trySynchronized(fn () => 'ran', fn () => 'busy')],
            ...self::questions($locks->create('a')),
            fn () => array_column($lock->inspect()['holders'], 'key'),
            fn () => [$lock->forceRelease(), $lock->forceRelease(), $lock->tryAcquire()],
        ]];
        yield 'lost' => [fn (LockFactory $locks) => [
            ($lock = $locks->create('a', new Options(interrupt: false)))->acquire(...),
            $lock->forceRelease(...),
            $lock->tryAcquire(...),
            ...self::questions($lock),
            fn () => $lock->synchronized($lock->forceRelease(...)),
            fn () => $lock->synchronized(fn () => [$lock->forceRelease(), throw new RuntimeException()]),
            $lock->tryAcquire(...),
        ]];
        yield 'shares and permits' => [fn (LockFactory $locks) => [
            fn () => $locks->shared('a')->synchronized($locks->create('a')->tryAcquire(...)),
            fn () => $locks->shared('a')->synchronized($locks->create('a')->acquire(...)),
            fn () => $locks->create('a')->synchronized($locks->shared('a')->tryAcquire(...)),
            ...array_fill(0, 3, ($semaphore = $locks->semaphore('b', 2))->acquire(...)),
            ...self::questions($semaphore),
            $semaphore->holdCount(...),
        ]];
        yield 'bad arguments' => [fn (LockFactory $locks) => [
            fn () => $locks->create(''),
            fn () => $locks->shared('a', new Options(ttl: 0.0)),
            fn () => $locks->semaphore('a', 0),
            fn () => $locks->create('a')->synchronized(fn () => yield),
            fn () => $locks->create('a')->trySynchronized(fn () => yield),
        ]];
    }

    public function testTheFakeLosesTheNextHoldOnceAndRecordsWhatWasTaken(): void
    {
        $locks = new FakeLockFactory();
        $locks->lose('7');

        $lost = self::assertThrows(LockLostException::class, fn () => $locks->create('7')->synchronized(fn () => 1));
        $locks->create('7')->acquire();

        self::assertSame([true, 1, ['7']], [$lost->sectionCompleted(), $lost->getResult(), $lost->getKeys()]);
        self::assertTrue($locks->create('7')->isHeld());
        self::assertSame([['7', '7'], ['7']], [$locks->acquired(), $locks->held()]);
    }

    public function testTheFakePlaysAnOutage(): void
    {
        $locks = new FakeLockFactory();

        $locks->outage();
        self::assertThrows(StoreException::class, $locks->create('a')->tryAcquire(...));

        $locks->outage(false);
        self::assertTrue($locks->create('a')->tryAcquire());
    }

    /** @return list<Closure> */
    private static function questions(Lock $lock): array
    {
        return [
            fn () => [$lock->isHeld(), $lock->holdCount(), $lock->remaining() > 0],
            fn () => $lock->fence() > 0,
            fn () => $lock->extend(1.0),
            $lock->assertHeld(...),
            $lock->release(...),
        ];
    }

    private static function outcome(Closure $step): mixed
    {
        try {
            return $step();
        } catch (LockLostException $lost) {
            return ['lost', $lost->sectionCompleted(), $lost->getResult(), get_debug_type($lost->getPrevious())];
        } catch (Throwable $thrown) {
            return $thrown::class;
        }
    }
}
