<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock;
use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\Reference;
use DistLock\Bench\Contender\Variant;
use DistLock\Bench\Metric;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\CycleRate;

/** Another kind of lock, beside the plain one. */
abstract class Kind extends OnLoopback
{
    abstract protected function lock(string $key): DistLock;

    public function contenders(): array
    {
        return [
            'distlock' => new Variant($this->redis->dsn(), $this->lock(...)),
            'reference' => new Reference('the plain lock', new Extension($this->redis->dsn())),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.2, 15, [new Advantage(Metric::Cycles, 0.85, over: Reference::class)])];
    }
}
