<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\BareZooKeeper;
use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Metric;
use DistLock\Bench\Store\ZooKeeperStore;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Target\Limit;
use DistLock\Bench\Workload\BusyKey;
use DistLock\Bench\Workload\FreeKeys;
use DistLock\Bench\Workload\HandOff;
use DistLock\Bench\Workload\Tool;

final class ZooKeeper implements Suite
{
    private readonly ZooKeeperStore $zooKeeper;

    public function __construct()
    {
        $this->zooKeeper = new ZooKeeperStore();
    }

    public function store(): string
    {
        return "one ZooKeeper {$this->zooKeeper->version()} on the loopback interface, which syncs its log";
    }

    public function contenders(): array
    {
        return [
            'distlock' => new Extension($this->zooKeeper->server->dsn()),
            'bare' => new BareZooKeeper($this->zooKeeper),
        ];
    }

    public function workloads(): array
    {
        return [
            'free' => new FreeKeys($this->zooKeeper, 16, [
                new Limit(Metric::RoundTrips, 2),
                new Advantage(Metric::Cycles, 0.8, over: BareZooKeeper::class),
            ]),
            'hand-off' => new HandOff([]),
            'busy' => new BusyKey([new Limit(Metric::Fairness, 0.99)]),
            'tool' => new Tool(),
        ];
    }
}
