<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Store\RedisStore;

/** One Redis on the loopback interface. */
abstract class OnLoopback implements Suite
{
    protected readonly RedisStore $redis;

    public function __construct()
    {
        $this->redis = new RedisStore();
    }

    public function store(): string
    {
        return "one Redis {$this->redis->version()} on the loopback interface";
    }
}
