<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock;
use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Nested;
use DistLock\Bench\Contender\Variant;
use DistLock\Bench\Metric;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\CycleRate;

/** A list of ten keys, against ten nested locks. */
final class TenKeys extends SlowLink
{
    public function contenders(): array
    {
        $keys = static fn (string $key): array => array_map(static fn (int $n): string => "$key:$n", range(1, 10));
        $list = static fn (string $key): DistLock => new DistLock($keys($key));

        return [
            'distlock' => new Variant($this->redis->dsn(), $list),
            ...array_map(static fn (Contender $peer): Nested => new Nested($peer, $keys), $this->peers()),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.5, 5, [new Advantage(Metric::Cycles, 8)])];
    }
}
