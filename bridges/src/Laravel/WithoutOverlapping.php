<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use Illuminate\Container\Container;
use Illuminate\Contracts\Cache\Repository;
use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\Middleware\WithoutOverlapping as LaravelMiddleware;
use LogicException;

/** Laravel's job middleware on the same key, but renewed: a killed job's lock frees itself within a lease. */
final class WithoutOverlapping extends LaravelMiddleware
{
    /**
     * @param mixed $job
     * @param callable $next
     */
    public function handle($job, $next): void
    {
        /** @var Repository $cache */
        $cache = Container::getInstance()->make(Repository::class);
        $store = $cache->getStore();
        if (!$store instanceof CacheStore) {
            throw new LogicException(self::class . ' needs a default cache store with the driver "distlock"');
        }
        if ($store->dualWith !== null) {
            parent::handle($job, $next);

            return;
        }
        $store->distLock($this->getLockKey($job), (float) $this->expiresAfter)->runRenewed(
            0.0,
            static fn (): mixed => $next($job),
            function () use ($job): void {
                if ($this->releaseAfter !== null) {
                    /** @var Job $job */
                    $job->release($this->secondsUntil($this->releaseAfter));
                }
            },
        );
    }
}
