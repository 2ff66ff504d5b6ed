<?php

declare(strict_types=1);

namespace DistLock\Bridge\Symfony;

use Closure;
use DistLock\Bridge\Dsn;
use DistLock\Bridge\Limits;
use DistLock\Lease;
use DistLock\StoreException;
use DistLock\UnsupportedException;
use SensitiveParameter;
use Symfony\Component\Lock\BlockingSharedLockStoreInterface;
use Symfony\Component\Lock\BlockingStoreInterface;
use Symfony\Component\Lock\Exception\InvalidTtlException;
use Symfony\Component\Lock\Exception\LockConflictedException;
use Symfony\Component\Lock\Exception\LockStorageException;
use Symfony\Component\Lock\Key;
use Symfony\Component\Lock\Store\ExpiringStoreTrait;
use WeakMap;

/** Symfony's own rules: the Key is the owner, the TTL is fixed, and a hold can outlive the request. */
final class LeaseStore implements BlockingStoreInterface, BlockingSharedLockStoreInterface
{
    use ExpiringStoreTrait;

    public const INITIAL_TTL = 300.0;

    /** A reader cannot queue for promotion, since it would wait for its own share. */
    private const PROMOTION_POLL_MICROSECONDS = 20_000;

    private readonly Dsn $dsn;
    /** @var WeakMap<Key, Lease> the object that made a hold acts on it without looking it up */
    private WeakMap $leases;
    /** @var WeakMap<Key, true> Symfony asks whether a Key exists after each delete */
    private WeakMap $deleted;

    /**
     * @param string|null $dsn Default: distlock.dsn, else DISTLOCK_DSN.
     * @param float $initialTtl How long a hold lasts until the Lock sets its own TTL.
     */
    public function __construct(
        #[SensitiveParameter] ?string $dsn = null,
        private readonly float $initialTtl = self::INITIAL_TTL,
    ) {
        if (!($initialTtl > 0)) {
            throw new InvalidTtlException("The initial TTL must be more than 0 seconds, $initialTtl given");
        }
        $this->dsn = new Dsn($dsn);
        $this->leases = new WeakMap();
        $this->deleted = new WeakMap();
    }

    public function save(Key $key): void
    {
        $this->take($key, 0.0, self::write(...));
    }

    public function waitAndSave(Key $key): void
    {
        $this->take($key, INF, self::write(...));
    }

    public function saveRead(Key $key): void
    {
        $this->take($key, 0.0, self::read(...));
    }

    public function waitAndSaveRead(Key $key): void
    {
        $this->take($key, INF, self::read(...));
    }

    public function putOffExpiration(Key $key, float $ttl): void
    {
        $key->reduceLifetime($ttl);
        if (!$this->ask($key, static fn (Lease $lease): bool => $lease->extend(Limits::ttl($ttl)))) {
            throw new LockConflictedException();
        }
        $this->checkNotExpired($key);
    }

    public function exists(Key $key): bool
    {
        return !isset($this->deleted[$key]) && $this->ask($key, static fn (Lease $lease): bool => $lease->isHeld());
    }

    public function delete(Key $key): void
    {
        $this->ask($key, static fn (Lease $lease): bool => $lease->release());
        $this->deleted[$key] = true;
    }

    /** @param Closure(Lease, float, bool): bool $attempt */
    private function take(Key $key, float $wait, Closure $attempt): void
    {
        $mayHold = Owner::of($key) !== null;
        if (!$mayHold) {
            Owner::assign($key);
        }
        unset($this->deleted[$key]);

        $start = hrtime(true);
        if (!$this->ask($key, static fn (Lease $lease): bool => $attempt($lease, $wait, $mayHold))) {
            throw new LockConflictedException();
        }
        // A wait does not count against the hold, but the request that won it does, and its start is unknown.
        $elapsed = (hrtime(true) - $start) / 1e9;
        $key->reduceLifetime($this->initialTtl - ($wait > 0 ? min($elapsed, $this->initialTtl / 10) : $elapsed));
        $this->checkNotExpired($key);
    }

    private static function write(Lease $lease, float $wait, bool $mayHold): bool
    {
        while ($mayHold && $lease->isHeld()) {
            $isPromoted = $lease->promote();
            if ($isPromoted || $wait === 0.0) {
                return $isPromoted;
            }
            usleep(self::PROMOTION_POLL_MICROSECONDS);
        }

        return $lease->tryAcquire($wait);
    }

    private static function read(Lease $lease, float $wait, bool $mayHold): bool
    {
        try {
            return ($mayHold && $lease->demote()) || $lease->tryAcquireShared($wait);
        } catch (UnsupportedException) {
            // What Symfony does for its own stores that have no read locks.
            return self::write($lease, $wait, $mayHold);
        }
    }

    /**
     * False for a Key that has no owner, and so no hold.
     *
     * @param Closure(Lease): bool $request
     */
    private function ask(Key $key, Closure $request): bool
    {
        $owner = Owner::of($key);
        if ($owner === null) {
            return false;
        }
        $lease = $this->leases[$key] ?? null;
        if ($lease === null || $lease->owner() !== $owner) {
            $ttl = Limits::ttl($this->initialTtl);
            $lease = $this->leases[$key] = new Lease(Limits::key((string) $key), $ttl, $owner, $this->dsn->reveal());
        }
        try {
            return $request($lease);
        } catch (StoreException $error) {
            throw new LockStorageException($error->getMessage(), 0, $error);
        }
    }
}
