<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\Reference;
use DistLock\Bench\Metric;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Target\Limit;
use DistLock\Bench\Workload\ManyHolds;

final class Holds extends OnLoopback
{
    private const MANY = 10_000;
    private const FEW = 1_000;

    public function contenders(): array
    {
        $extension = new Extension($this->redis->dsn());
        $reference = new Reference(number_format(self::FEW) . ' holds', $extension);

        return ['distlock' => $extension, 'reference' => $reference];
    }

    public function workloads(): array
    {
        // Quadratic growth would make each hold ten times as dear.
        $linear = static fn (Metric $metric): Advantage => new Advantage($metric, 1 / 1.5, over: Reference::class);

        return [
            'holds' => new ManyHolds($this->redis, self::MANY, self::FEW, [
                new Limit(Metric::Lost, 0),
                new Limit(Metric::Reads, 0.1),
                ...array_map($linear, [Metric::Take, Metric::Release, Metric::HoldMemory, Metric::ClientCpu]),
            ]),
        ];
    }
}
