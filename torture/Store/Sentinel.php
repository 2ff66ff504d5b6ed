<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Support\RedisSentinel;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\SentinelBackend;

/** A primary, two replicas and three Sentinels. */
final class Sentinel extends Replicated
{
    private readonly RedisSentinel $group;

    public function __construct()
    {
        $this->group = RedisSentinel::start(replicas: 2, downAfter: self::DOWN_AFTER);
        foreach ($this->group->sentinels as $sentinel) {
            self::hurry($sentinel);
        }
        parent::__construct(new SentinelBackend($this->group), shards: 1);
    }

    public function serverFaults(): array
    {
        return [...parent::serverFaults(), RedisFaults::freeze('a Sentinel', fn (): array => $this->group->sentinels)];
    }

    /** The Sentinel chooses the replica. */
    protected function orderFailover(RedisServer $replica): void
    {
        $order = fn (): bool => $this->group->sentinels[0]->call('SENTINEL', 'FAILOVER', RedisSentinel::NAME) === 'OK';
        self::await($order, 'a Sentinel to begin a failover');
    }

    protected function isSettled(): bool
    {
        $this->group->awaitHealth();
        $dissents = fn (RedisServer $sentinel): bool => [$this->group->primary($sentinel)] !== $this->primaries();

        return array_filter($this->group->sentinels, $dissents) === [];
    }

    /** By default it takes 20 s to demote an old primary, and rests for 30 s after it was frozen. */
    private static function hurry(RedisServer $sentinel): void
    {
        $sentinel->call('SENTINEL', 'DEBUG', 'INFO-PERIOD', 1000, 'PUBLISH-PERIOD', 500, 'TILT-PERIOD', 1000);
    }
}
