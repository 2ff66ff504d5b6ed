<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use Closure;
use DistLock;
use DistLock\Bridge\Dsn;
use DistLock\Bridge\Limits;
use DistLock\DeadlockException;
use DistLock\Lease;
use DistLock\TimeoutException;
use Illuminate\Cache\Lock;
use Illuminate\Contracts\Cache\LockTimeoutException;

/** What Cache::lock() returns. A callback under a lock with no expiry and no named owner is renewed. */
final class CacheLock extends Lock
{
    private readonly float $ttl;
    private readonly bool $renewsCallbacks;
    private ?Lease $lease = null;
    /** While a callback runs under a renewed hold. */
    private ?DistLock $section = null;

    public function __construct(private readonly Dsn $dsn, string $name, float $seconds, ?string $owner)
    {
        parent::__construct(Limits::key($name), (int) $seconds, $owner ?? bin2hex(random_bytes(16)));
        $this->ttl = self::ttl($seconds);
        $this->renewsCallbacks = $seconds <= 0 && $owner === null;
    }

    public function acquire(): bool
    {
        return $this->lease()->tryAcquire();
    }

    /** @param callable|null $callback */
    public function get($callback = null): mixed
    {
        return $this->take(0.0, $callback, static fn (): bool => false);
    }

    /**
     * @param int|float $seconds
     * @param callable|null $callback
     */
    public function block($seconds, $callback = null): mixed
    {
        return $this->take(max(0.0, (float) $seconds), $callback, static fn () => throw new LockTimeoutException());
    }

    /** False inside a renewed callback, whose hold lasts until it ends. */
    public function release(): bool
    {
        return $this->lease()->release();
    }

    public function forceRelease(): void
    {
        (new DistLock($this->name, dsn: $this->dsn->reveal()))->forceRelease();
    }

    /** @param int|float|null $seconds Null is the lock's own, and 0 removes the expiry. */
    public function refresh($seconds = null): bool
    {
        return $this->section?->isHeld()
            ?? $this->lease()->extend($seconds === null ? $this->ttl : self::ttl((float) $seconds));
    }

    /** Asks who holds the key, without taking it. */
    public function isLocked(): bool
    {
        return $this->holder() !== null;
    }

    public function isOwnedByCurrentProcess(): bool
    {
        return $this->isOwnedBy($this->owner);
    }

    /** @param string|int|null $owner */
    public function isOwnedBy($owner): bool
    {
        return $this->holder() === ($owner === null ? null : Limits::owner((string) $owner));
    }

    /**
     * Runs the callback under a hold that renews itself, for at most this lock's seconds if it has any.
     *
     * @internal
     * @param Closure(): mixed $busy
     */
    public function runRenewed(float $wait, callable $callback, Closure $busy): mixed
    {
        $lock = new DistLock($this->name, wait: $wait, dsn: $this->dsn->reveal(), maxHold: $this->ttl);
        // Laravel's locks do not re-enter, and no wait would end this hold.
        if ($lock->isHeld()) {
            return $busy();
        }
        try {
            return $lock->synchronized(function () use ($lock, $callback): mixed {
                $this->section = $lock;

                return $callback();
            });
        } catch (TimeoutException | DeadlockException $refusal) {
            // Once the callback has begun, it is about a lock of the callback's own.
            return $this->section === $lock ? throw $refusal : $busy();
        } finally {
            if ($this->section === $lock) {
                $this->section = null;
            }
        }
    }

    protected function getCurrentOwner(): ?string
    {
        // @mago-expect analysis:nullable-return-statement,invalid-return-statement (Laravel's annotation omits null)
        return $this->holder();
    }

    /** The owner as it is stored, which for a very long name is a digest. */
    private function holder(): ?string
    {
        if ($this->section?->isHeld() === true) {
            return Limits::owner($this->owner);
        }

        return (new DistLock($this->name, dsn: $this->dsn->reveal()))->inspect()['holders'][0]['owner'] ?? null;
    }

    /** @param Closure(): mixed $busy */
    private function take(float $wait, mixed $callback, Closure $busy): mixed
    {
        if ($this->renewsCallbacks && is_callable($callback)) {
            return $this->runRenewed($wait, $callback, $busy);
        }
        if (!$this->lease()->tryAcquire($wait)) {
            return $busy();
        }
        if (!is_callable($callback)) {
            return true;
        }
        try {
            return $callback();
        } finally {
            $this->release();
        }
    }

    private function lease(): Lease
    {
        return $this->lease ??= new Lease($this->name, $this->ttl, Limits::owner($this->owner), $this->dsn->reveal());
    }

    private static function ttl(float $seconds): float
    {
        return $seconds > 0 ? Limits::ttl($seconds) : INF;
    }
}
