<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Metric;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Target\Limit;
use DistLock\Bench\Workload\BusyKey;
use DistLock\Bench\Workload\FreeKeys;

/** The same calls on a framework's lock, with distlock behind it and with the framework's own Redis store. */
abstract class ThroughBridge extends OnLoopback
{
    public function workloads(): array
    {
        return [
            'free' => new FreeKeys($this->redis, 16, [new Advantage(Metric::Cycles, 0.9)]),
            'busy' => new BusyKey([
                new Advantage(Metric::Sections, 1.7),
                new Advantage(Metric::SlowWait, 10),
                new Limit(Metric::Fairness, 0.99),
            ]),
        ];
    }
}
