<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Support\RedisSentinel;

final class Sentinel extends RedisTopology
{
    private readonly RedisSentinel $deployment;

    public function __construct()
    {
        $this->deployment = RedisSentinel::start();
        parent::__construct('a primary without replicas under three Sentinels', $this->deployment->dsn());
    }
}
