<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Metric;
use DistLock\Bench\Store\RedisStore;
use DistLock\Bench\Target\Limit;
use DistLock\Bench\Workload\Outage;
use DistLock\Support\FaultProxy;

/** The peers stay out: they have no breaker, and wait for their socket's timeout at each call. */
final class Breaker extends OnLoopback
{
    private readonly FaultProxy $link;

    public function __construct()
    {
        parent::__construct();
        $this->link = FaultProxy::start($this->redis->port);
    }

    public function store(): string
    {
        return parent::store() . ', behind a proxy';
    }

    public function contenders(): array
    {
        return ['distlock' => new Extension('redis://' . RedisStore::HOST . ":{$this->link->port}")];
    }

    public function workloads(): array
    {
        $targets = [new Limit(Metric::SlowFailure, 1_000), new Limit(Metric::Resumption, 1_000)];

        return ['outage' => new Outage($this->link, $targets)];
    }
}
