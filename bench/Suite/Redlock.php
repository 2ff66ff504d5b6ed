<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\PhpLockRedlock;
use DistLock\Bench\Contender\SymfonyCombined;
use DistLock\Bench\Contender\SymfonyRedis;
use DistLock\Bench\Metric;
use DistLock\Bench\Store\DistantRedises;
use DistLock\Bench\Store\RedisStore;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\BusyKey;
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
        $onRedis = static fn (RedisStore $member): SymfonyRedis => new SymfonyRedis($member);

        return [
            'distlock' => new Extension($this->servers->dsn()),
            'symfony' => new SymfonyCombined(array_map($onRedis, $this->servers->members)),
            'php-lock' => new PhpLockRedlock($this->servers),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.6, 5, [new Advantage(Metric::Cycles, 3.5)]), 'busy' => new BusyKey([])];
    }
}
