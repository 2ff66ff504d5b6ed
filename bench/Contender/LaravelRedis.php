<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bench\Store\RedisStore;
use Illuminate\Cache\RedisStore as LaravelStore;
use Illuminate\Redis\RedisManager;

final class LaravelRedis extends PackagedPeer
{
    // Laravel has no default wait, and by default its locks never expire. These are distlock's defaults.
    private const LEASE = 10;
    private const WAIT = 30;

    private LaravelStore $cache;

    public function __construct(private readonly RedisStore $store)
    {
        parent::__construct('Laravel', 'php-illuminate-cache');
    }

    public function connect(): void
    {
        $connections = ['default' => ['host' => RedisStore::HOST, 'port' => $this->store->port]];
        // @mago-expect analysis:null-argument (the manager needs an application only for events, which are off)
        $this->cache = new LaravelStore(new RedisManager(null, 'phpredis', $connections));
    }

    public function synchronized(string $key, Closure $section): void
    {
        $this->cache->lock($key, self::LEASE)->block(self::WAIT, $section);
    }
}
