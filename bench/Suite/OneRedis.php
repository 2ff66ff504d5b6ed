<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\BarePhpRedis;
use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\LaravelRedis;
use DistLock\Bench\Contender\PhpLockRedis;
use DistLock\Bench\Contender\SymfonyRedis;
use DistLock\Bench\Metric;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Target\Limit;
use DistLock\Bench\Workload\BusyKey;
use DistLock\Bench\Workload\FreeKeys;
use DistLock\Bench\Workload\HandOff;
use DistLock\Bench\Workload\Memory;
use DistLock\Bench\Workload\SaturatedKey;
use DistLock\Bench\Workload\Tool;

final class OneRedis extends OnLoopback
{
    public function contenders(): array
    {
        return [
            'distlock' => new Extension($this->redis->server->dsn()),
            'symfony' => new SymfonyRedis($this->redis),
            'laravel' => new LaravelRedis($this->redis),
            'php-lock' => new PhpLockRedis($this->redis),
            'bare' => new BarePhpRedis($this->redis),
        ];
    }

    public function workloads(): array
    {
        $freeKeyTargets = [
            new Limit(Metric::RoundTrips, 2),
            new Advantage(Metric::Cycles, 0.9, over: BarePhpRedis::class),
            new Advantage(Metric::Cycles, 2, over: SymfonyRedis::class),
        ];

        return [
            'free' => new FreeKeys($this->redis, 16, $freeKeyTargets),
            'free-1k' => new FreeKeys($this->redis, 1024, $freeKeyTargets),
            'hand-off' => new HandOff([new Advantage(Metric::HandOff, 30)]),
            'busy' => new BusyKey([
                new Advantage(Metric::Sections, 1.7),
                new Advantage(Metric::SlowWait, 10),
                new Limit(Metric::Fairness, 0.99),
            ]),
            'saturated' => new SaturatedKey([
                new Advantage(Metric::Sections, 1.3),
                new Limit(Metric::LeastServed, 0.5),
            ]),
            'tool' => new Tool(),
            // A leak of one byte a cycle would be 879 KB.
            'memory' => new Memory([new Limit(Metric::MemoryGrowth, 256)]),
        ];
    }
}
