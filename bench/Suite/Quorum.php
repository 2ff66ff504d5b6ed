<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\SymfonyCombined;
use DistLock\Bench\Contender\SymfonyRedis;
use DistLock\Bench\Contender\SymfonyTable;
use DistLock\Bench\Store\RedisStore;
use DistLock\Bench\Store\SqlStore;
use DistLock\Bench\Workload\BusyKey;
use DistLock\Bench\Workload\CycleRate;
use DistLock\Bench\Workload\Tool;
use DistLock\Support\MySqlServer;
use DistLock\Support\PostgresServer;

/** Of the stores that Symfony can combine too. */
final class Quorum implements Suite
{
    private readonly RedisStore $redis;
    private readonly SqlStore $mySql;
    private readonly SqlStore $postgres;

    public function __construct()
    {
        $this->redis = new RedisStore();
        $this->mySql = new SqlStore(new MySqlServer());
        $this->postgres = new SqlStore(new PostgresServer());
        $this->redis->awaitVotingAge();
    }

    public function store(): string
    {
        return "Redis {$this->redis->version()}, {$this->mySql->describe()} and {$this->postgres->describe()} "
            . 'on the loopback interface';
    }

    public function contenders(): array
    {
        [$mySql, $postgres] = [$this->mySql->server, $this->postgres->server];

        return [
            'distlock' => new Extension("quorum({$this->redis->dsn()} {$mySql->dsn()} {$postgres->dsn()})"),
            'symfony' => new SymfonyCombined([
                new SymfonyRedis($this->redis),
                new SymfonyTable($mySql->pdoDsn()),
                new SymfonyTable($postgres->pdoDsn()),
            ]),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.5, 5, []), 'busy' => new BusyKey([]), 'tool' => new Tool()];
    }
}
