<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\Reference;
use DistLock\Bench\Metric;
use DistLock\Bench\Store\RedisStore;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\CycleRate;

/** What it costs to look the primary up, beside a single server. */
abstract class RedisTopology implements Suite
{
    private readonly RedisStore $single;

    public function __construct(private readonly string $description, private readonly string $dsn)
    {
        $this->single = new RedisStore();
    }

    public function store(): string
    {
        return "Redis {$this->single->version()}, $this->description, on the loopback interface";
    }

    public function contenders(): array
    {
        return [
            'distlock' => new Extension($this->dsn),
            'reference' => new Reference('distlock on one server', new Extension($this->single->server->dsn())),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.2, 15, [new Advantage(Metric::Cycles, 0.9, over: Reference::class)])];
    }
}
