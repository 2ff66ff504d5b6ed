<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\Listening;
use DistLock\Bench\Contender\Reference;
use DistLock\Bench\Metric;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\CycleRate;

final class Listener extends OnLoopback
{
    public function contenders(): array
    {
        return [
            'distlock' => new Listening($this->redis->dsn()),
            'reference' => new Reference('no listener', new Extension($this->redis->dsn())),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.05, 61, [new Advantage(Metric::Cycles, 0.98, over: Reference::class)])];
    }
}
