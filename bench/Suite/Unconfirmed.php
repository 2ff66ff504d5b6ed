<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock;
use DistLock\Bench\Contender\Variant;
use DistLock\Bench\Metric;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\CycleRate;

/** `confirm: false`. */
final class Unconfirmed extends SlowLink
{
    public function contenders(): array
    {
        $lock = static fn (string $key): DistLock => new DistLock($key, confirm: false);

        return ['distlock' => new Variant($this->redis->dsn(), $lock), ...$this->peers()];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.5, 5, [new Advantage(Metric::Cycles, 1.9)])];
    }
}
