<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\SymfonyTable;
use DistLock\Bench\Metric;
use DistLock\Bench\Store\SqlStore;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Workload\BusyKey;
use DistLock\Bench\Workload\FreeKeys;
use DistLock\Bench\Workload\Tool;
use DistLock\Support\SqlServer;

/** The targets that are the same on each database. */
abstract class LockTable implements Suite
{
    public function __construct(protected readonly SqlServer $server)
    {
    }

    public function store(): string
    {
        return (new SqlStore($this->server))->describe() . ' on the loopback interface';
    }

    public function contenders(): array
    {
        return [
            'distlock' => new Extension($this->server->dsn()),
            'symfony' => new SymfonyTable($this->server->pdoDsn()),
        ];
    }

    public function workloads(): array
    {
        return [
            'free' => new FreeKeys(new SqlStore($this->server), 16, [
                new Advantage(Metric::Cycles, 1.6, over: SymfonyTable::class),
            ]),
            'busy' => new BusyKey([
                new Advantage(Metric::Sections, 2, over: SymfonyTable::class),
                new Advantage(Metric::SlowWait, 8, over: SymfonyTable::class),
            ]),
            'tool' => new Tool(),
        ];
    }
}
