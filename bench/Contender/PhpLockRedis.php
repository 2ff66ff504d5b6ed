<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bench\Store\RedisStore;
use malkusch\lock\exception\TimeoutException;
use malkusch\lock\mutex\PHPRedisMutex;
use Redis;

final class PhpLockRedis extends PackagedPeer
{
    private Redis $redis;

    public function __construct(private readonly RedisStore $store)
    {
        parent::__construct('php-lock', 'php-malkusch-lock');
    }

    public function connect(): void
    {
        $this->redis = $this->store->connect();
    }

    public function synchronized(string $key, Closure $section): void
    {
        try {
            (new PHPRedisMutex([$this->redis], $key))->synchronized($section);
        } catch (TimeoutException) {
            // By default it gives up after three seconds, which a starved worker can reach.
            $this->synchronized($key, $section);
        }
    }
}
