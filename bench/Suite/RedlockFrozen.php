<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\Reference;
use DistLock\Bench\Metric;
use DistLock\Bench\Store\DistantRedises;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\CycleRate;

/** The peers stay out: they ask the servers in turn, and so wait for a timeout at each frozen one. */
final class RedlockFrozen implements Suite
{
    private readonly DistantRedises $servers;

    public function __construct()
    {
        // The first five are well. The last five include the frozen ones.
        $this->servers = new DistantRedises(7);
        $this->servers->members[5]->server->freeze();
        $this->servers->members[6]->server->freeze();
    }

    public function store(): string
    {
        return "five {$this->servers->describe()}, two of them frozen";
    }

    public function contenders(): array
    {
        return [
            'distlock' => new Extension($this->servers->dsn(first: 2)),
            'reference' => new Reference('distlock with none frozen', new Extension($this->servers->dsn())),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.6, 5, [new Advantage(Metric::Cycles, 0.8, over: Reference::class)])];
    }
}
