<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\SymfonyBridge;
use DistLock\Bench\Contender\SymfonyRedis;

final class Symfony extends ThroughBridge
{
    public function contenders(): array
    {
        return [
            'distlock' => new SymfonyBridge('distlock in Symfony', $this->redis->server->dsn()),
            'symfony' => new SymfonyRedis($this->redis),
        ];
    }
}
