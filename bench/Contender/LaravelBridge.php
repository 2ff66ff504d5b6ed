<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bridge\Dsn;
use DistLock\Bridge\Laravel\CacheStore;
use Illuminate\Cache\NullStore;

final class LaravelBridge extends Bridge
{
    private const WAIT = 30;

    private CacheStore $cache;

    /** @param int $seconds 0 is a renewed hold */
    public function __construct(string $name, string $dsn, private readonly int $seconds)
    {
        parent::__construct($name, $dsn);
    }

    public function connect(): void
    {
        $this->cache = new CacheStore(new NullStore(), new Dsn($this->dsn), lockPrefix: '', dualWith: null);
    }

    public function synchronized(string $key, Closure $section): void
    {
        $this->cache->lock($key, $this->seconds)->block(self::WAIT, $section);
    }
}
