<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\Reference;
use DistLock\Bench\Metric;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\Queue;

final class Waiters extends OnLoopback
{
    private const MANY = 500;
    private const FEW = 10;

    public function contenders(): array
    {
        $extension = new Extension($this->redis->dsn());

        return ['distlock' => $extension, 'reference' => new Reference(self::FEW . ' waiters', $extension)];
    }

    public function workloads(): array
    {
        $same = [
            new Advantage(Metric::Commands, 1 / 1.1, over: Reference::class),
            new Advantage(Metric::ServerCpu, 1 / 1.1, over: Reference::class),
        ];

        return [
            'quick' => new Queue($this->redis, self::MANY, self::FEW, hold: 0, targets: $same),
            // Here a wait outlasts a heartbeat.
            'slow' => new Queue($this->redis, self::MANY, self::FEW, hold: 0.005, targets: $same),
        ];
    }
}
