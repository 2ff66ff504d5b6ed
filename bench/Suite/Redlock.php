<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\PhpLockRedlock;
use DistLock\Bench\Contender\SymfonyCombined;
use DistLock\Bench\Metric;
use DistLock\Bench\Store\DistantRedises;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\CycleRate;

/** Laravel has no lock over several servers. */
final class Redlock implements Suite
{
    private readonly DistantRedises $servers;

    public function __construct()
    {
        $this->servers = new DistantRedises(5);
    }

    public function store(): string
    {
        return "five {$this->servers->describe()}";
    }

    public function contenders(): array
    {
        return [
            'distlock' => new Extension($this->servers->dsn()),
            'symfony' => new SymfonyCombined($this->servers),
            'php-lock' => new PhpLockRedlock($this->servers),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.6, 5, [new Advantage(Metric::Cycles, 3.5)])];
    }
}
