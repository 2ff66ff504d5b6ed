<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use Illuminate\Console\Scheduling\CacheAware;
use Illuminate\Contracts\Cache\Factory;

/**
 * A mutex of the scheduler. Laravel's own stays in charge on any other cache store, and joins in on a dual one.
 *
 * @internal
 */
abstract class Mutex implements CacheAware
{
    private ?string $storeName = null;

    public function __construct(protected readonly Factory $cache)
    {
    }

    /** @param string|null $store */
    public function useStore($store): static
    {
        $this->storeName = $store;

        return $this;
    }

    protected function lock(string $name, float $seconds): ?CacheLock
    {
        return $this->store()?->distLock($name, $seconds);
    }

    /**
     * @template T of CacheAware
     * @param T $mutex
     * @return T|null null if it has no part to play
     */
    protected function beside(CacheAware $mutex): ?CacheAware
    {
        $store = $this->store();
        if ($store !== null && $store->dualWith === null) {
            return null;
        }
        $name = $store->dualWith ?? $this->storeName;
        if ($name !== null) {
            $mutex->useStore($name);
        }

        return $mutex;
    }

    private function store(): ?CacheStore
    {
        $store = $this->cache->store($this->storeName)->getStore();

        return $store instanceof CacheStore ? $store : null;
    }
}
