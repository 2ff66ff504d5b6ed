<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\LaravelBridge;
use DistLock\Bench\Contender\LaravelRedis;

final class Laravel extends ThroughBridge
{
    public function contenders(): array
    {
        $dsn = $this->redis->server->dsn();

        return [
            'distlock' => new LaravelBridge('distlock in Laravel', $dsn, seconds: 10),
            'renewed' => new LaravelBridge('distlock in Laravel, renewed', $dsn, seconds: 0),
            'laravel' => new LaravelRedis($this->redis),
        ];
    }
}
