<?php

declare(strict_types=1);

namespace DistLock\Bridge\Testing;

use Closure;
use DistLock\Bridge\Options;
use DistLock\DeadlockException;
use DistLock\Lock;
use DistLock\LockException;
use DistLock\LockLostException;
use DistLock\NotHeldException;
use DistLock\StoreException;
use DistLock\TimeoutException;
use ReflectionFunction;
use Throwable;
use TypeError;
use ValueError;

/** @internal */
final class FakeLock implements Lock
{
    private const DEFAULT_TTL = 10.0;

    /**
     * @param list<string> $keys
     * @param 'exclusive'|'shared'|'permit' $mode
     */
    public function __construct(
        private readonly FakeStore $store,
        private readonly array $keys,
        private readonly string $mode,
        private readonly Options $options,
        private readonly int $permits = 1,
    ) {
    }

    public function synchronized(callable $section): mixed
    {
        self::refuseGenerator($section(...));
        $refusal = $this->enter(section: true);

        return $refusal === null ? $this->run($section(...)) : throw $refusal;
    }

    public function trySynchronized(callable $section, ?callable $busy = null): mixed
    {
        self::refuseGenerator($section(...));
        if ($this->enter(section: true) === null) {
            return $this->run($section(...));
        }

        return $busy === null ? null : $this->call($busy(...));
    }

    public function acquire(?float $wait = null): void
    {
        $refusal = $this->enter(section: false);
        if ($refusal !== null) {
            throw $refusal;
        }
    }

    public function tryAcquire(float $wait = 0.0): bool
    {
        return $this->enter(section: false) === null;
    }

    public function release(): void
    {
        if (!$this->leave(section: false)) {
            throw $this->loss();
        }
    }

    public function isHeld(): bool
    {
        return $this->holdCount() > 0;
    }

    public function assertHeld(): void
    {
        if (!$this->isHeld()) {
            throw $this->any($this->store->isLost(...)) ? $this->loss() : $this->notHeld();
        }
    }

    public function holdCount(): int
    {
        $count = fn (string $key): int => $this->isOurs($key) && !$this->store->isLost($key)
            ? $this->store->depth($key)
            : 0;

        return min([PHP_INT_MAX, ...array_map($count, $this->keys)]);
    }

    public function remaining(): float
    {
        return $this->isHeld() ? $this->options->ttl ?? self::DEFAULT_TTL : 0.0;
    }

    public function fence(?string $key = null): int
    {
        $key ??= count($this->keys) === 1 ? $this->keys[0] : null;
        if ($key === null || !in_array($key, $this->keys, true)) {
            throw new ValueError("fence(): Argument #1 (\$key) must be one of this lock's keys");
        }
        $this->assertHeld();

        return $this->store->entries[$key][$this->store->depth($key) - 1]['fence'];
    }

    public function extend(float $ttl): void
    {
        $this->assertHeld();
        $this->reachStore();
    }

    public function inspect(): array
    {
        $this->reachStore();
        $holders = [];
        foreach ($this->keys as $key) {
            $ownMode = $this->store->isLost($key) ? null : $this->store->mode($key);
            if ($ownMode !== null || $this->store->isBusy($key)) {
                $holders[] = [
                    'key' => $key,
                    'owner' => $ownMode === null ? 'another process' : 'this process',
                    'host' => null,
                    'pid' => null,
                    'count' => $ownMode === null ? 1 : $this->store->depth($key),
                    'remaining' => self::DEFAULT_TTL,
                    'mode' => $ownMode ?? 'exclusive',
                    'lease' => false,
                ];
            }
        }

        return ['holders' => $holders, 'waiters' => 0];
    }

    public function forceRelease(): bool
    {
        $holders = $this->inspect()['holders'];
        foreach ($holders as ['key' => $key]) {
            $this->store->busy[$key] = false;
            if ($this->store->depth($key) > 0) {
                $this->store->lost[$key] = true;
            }
        }

        return $holders !== [];
    }

    /** @return LockException|null why the lock is busy, if it is */
    private function enter(bool $section): ?LockException
    {
        if ($this->any($this->store->isLost(...))) {
            throw $this->loss();
        }
        if ($this->any($this->wouldDeadlock(...))) {
            return new DeadlockException($this->says('is held by this thread'), keys: $this->keys);
        }
        $isNew = fn (string $key): bool => $this->mode === 'permit' || !$this->isOurs($key);
        if ($this->any($isNew)) {
            $this->reachStore();
        }
        if ($this->any(fn (string $key): bool => $isNew($key) && $this->store->isBusy($key))) {
            return new TimeoutException($this->says('is busy'), keys: $this->keys);
        }
        foreach ($this->keys as $key) {
            $this->store->enter($key, $this->mode, $section);
        }

        return null;
    }

    /** @return bool whether the hold lasted */
    private function leave(bool $section): bool
    {
        $find = fn (string $key): int => $this->store->find($key, $this->mode, $section) ?? throw $this->notHeld();
        $hasLasted = !$this->any($this->store->isLost(...));
        array_map($this->store->leave(...), $this->keys, array_map($find, $this->keys));

        return $hasLasted;
    }

    /**
     * @template T
     * @param (Closure(): T)|(Closure(static): T) $section
     * @return T
     */
    private function run(Closure $section): mixed
    {
        try {
            $result = $this->call($section);
        } catch (Throwable $thrown) {
            throw $this->leave(section: true) ? $thrown : $this->loss($thrown);
        }

        return $this->leave(section: true) ? $result : throw $this->loss(completed: true, result: $result);
    }

    /**
     * @template T
     * @param (Closure(): T)|(Closure(static): T) $callback
     * @return T
     */
    private function call(Closure $callback): mixed
    {
        $takesLock = (new ReflectionFunction($callback))->getNumberOfRequiredParameters() > 0;

        // @mago-expect analysis:too-few-arguments,too-many-arguments (reflection has told the two kinds apart)
        return $takesLock ? $callback($this) : $callback();
    }

    private static function refuseGenerator(Closure $section): void
    {
        if ((new ReflectionFunction($section))->isGenerator()) {
            throw new TypeError('Argument #1 ($section) must not be a generator');
        }
    }

    /** A reader may enter its own exclusive hold. */
    private function isOurs(string $key): bool
    {
        $mode = $this->store->mode($key);

        return $mode === $this->mode || ($mode === 'exclusive' && $this->mode === 'shared');
    }

    private function wouldDeadlock(string $key): bool
    {
        $depth = $this->store->depth($key);

        return $this->isOurs($key) ? $this->mode === 'permit' && $depth >= $this->permits : $depth > 0;
    }

    /** @param Closure(string): bool $isTrueOf */
    private function any(Closure $isTrueOf): bool
    {
        return array_filter($this->keys, $isTrueOf) !== [];
    }

    private function reachStore(): void
    {
        if ($this->store->isDown) {
            throw new StoreException($this->says('is in a store that cannot be reached'), keys: $this->keys);
        }
    }

    private function loss(?Throwable $thrown = null, bool $completed = false, mixed $result = null): LockLostException
    {
        return new LockLostException($this->says('was lost'), 0, $thrown, $this->keys, $completed, $result);
    }

    private function notHeld(): NotHeldException
    {
        return new NotHeldException($this->says('is not held'), keys: $this->keys);
    }

    private function says(string $predicate): string
    {
        return 'The fake lock "' . implode('", "', $this->keys) . "\" $predicate";
    }
}
