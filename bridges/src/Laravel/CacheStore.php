<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use DistLock\Bridge\Dsn;
use Illuminate\Cache\Lock;
use Illuminate\Cache\Repository;
use Illuminate\Contracts\Cache\LockProvider;
use Illuminate\Contracts\Cache\Store;
use LogicException;
use Stringable;

/** A cache store that leaves the data to another one, and the locks to distlock. */
class CacheStore implements Store, LockProvider
{
    /** @param string|null $dualWith The name of $cache, if its own locks are to be taken as well. */
    public function __construct(
        protected Store $cache,
        private readonly Dsn $dsn,
        private readonly string $lockPrefix,
        public readonly ?string $dualWith,
    ) {
    }

    /** The session driver clones a store before it changes its connection. */
    public function __clone()
    {
        $this->cache = clone $this->cache;
    }

    /** @param array<mixed> $arguments */
    public function __call(string $method, array $arguments): mixed
    {
        // @mago-expect analysis:string-member-selector
        return $this->cache->$method(...$arguments);
    }

    /**
     * @param string|int|Stringable $name
     * @param int|float|numeric-string|null $seconds
     * @param string|int|Stringable|null $owner
     */
    public function lock($name, $seconds = 0, $owner = null): Lock
    {
        [$name, $seconds] = [(string) $name, (float) $seconds];
        $lock = $this->distLock($name, $seconds, $owner === null ? null : (string) $owner);
        if ($this->dualWith === null) {
            return $lock;
        }
        $old = $this->cache instanceof LockProvider
            ? $this->cache->lock($name, (int) ceil($seconds), $lock->owner())
            : null;

        return $old instanceof Lock
            ? new DualLock($old, $lock)
            : throw new LogicException("The cache store [$this->dualWith] has no locks to take beside distlock's");
    }

    public function restoreLock($name, $owner): Lock
    {
        return $this->lock($name, 0, $owner);
    }

    /**
     * distlock's lock alone.
     *
     * @internal
     */
    public function distLock(string $name, float $seconds = 0.0, ?string $owner = null): CacheLock
    {
        return new CacheLock($this->dsn, $this->lockPrefix . $name, $seconds, $owner);
    }

    /** Laravel looks for this method, and without it would not add atomically. */
    public function add(string|int $key, mixed $value, int $seconds): bool
    {
        return (new Repository($this->cache))->add((string) $key, $value, $seconds);
    }

    /**
     * A part of the contract from Laravel 13.
     *
     * @param string $key
     * @param int $seconds
     */
    public function touch($key, $seconds): mixed
    {
        return $this->__call('touch', [$key, $seconds]);
    }

    public function get($key)
    {
        return $this->cache->get($key);
    }

    public function many(array $keys)
    {
        return $this->cache->many($keys);
    }

    public function put($key, $value, $seconds)
    {
        return $this->cache->put($key, $value, $seconds);
    }

    public function putMany(array $values, $seconds)
    {
        return $this->cache->putMany($values, $seconds);
    }

    public function increment($key, $value = 1)
    {
        return $this->cache->increment($key, $value);
    }

    public function decrement($key, $value = 1)
    {
        return $this->cache->decrement($key, $value);
    }

    public function forever($key, $value)
    {
        return $this->cache->forever($key, $value);
    }

    public function forget($key)
    {
        return $this->cache->forget($key);
    }

    public function flush()
    {
        return $this->cache->flush();
    }

    public function getPrefix()
    {
        return $this->cache->getPrefix();
    }
}
