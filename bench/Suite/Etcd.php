<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\BareEtcd;
use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Metric;
use DistLock\Bench\Store\EtcdStore;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Target\Limit;
use DistLock\Bench\Workload\BusyKey;
use DistLock\Bench\Workload\FreeKeys;
use DistLock\Bench\Workload\HandOff;
use DistLock\Bench\Workload\Tool;

final class Etcd implements Suite
{
    private readonly EtcdStore $etcd;

    public function __construct()
    {
        $this->etcd = new EtcdStore();
    }

    public function store(): string
    {
        return "one etcd {$this->etcd->version()} on the loopback interface, with its default settings";
    }

    public function contenders(): array
    {
        return [
            'distlock' => new Extension("etcd://{$this->etcd->server->address()}"),
            'bare' => new BareEtcd($this->etcd),
        ];
    }

    public function workloads(): array
    {
        return [
            'free' => new FreeKeys($this->etcd, 16, [
                new Limit(Metric::RoundTrips, 2),
                new Advantage(Metric::Cycles, 0.8, over: BareEtcd::class),
            ]),
            'hand-off' => new HandOff([]),
            'busy' => new BusyKey([]),
            'tool' => new Tool(),
        ];
    }
}
