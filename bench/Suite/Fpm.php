<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\BarePhpRedis;
use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\LaravelBridge;
use DistLock\Bench\Contender\LaravelRedis;
use DistLock\Bench\Contender\NoLock;
use DistLock\Bench\Contender\PhpLockRedis;
use DistLock\Bench\Contender\SymfonyBridge;
use DistLock\Bench\Contender\SymfonyRedis;
use DistLock\Bench\Metric;
use DistLock\Bench\Target\Advantage;
use DistLock\Bench\Target\Limit;
use DistLock\Bench\Web\Nginx;
use DistLock\Bench\Web\Site;
use DistLock\Bench\Workload\EmptyRequest;
use DistLock\Bench\Workload\Requests;
use DistLock\Bench\Workload\WorkerMemory;

/** Each contender is a script in bench/pages, which has the name of its class. */
final class Fpm extends OnLoopback
{
    public function store(): string
    {
        return 'nginx ' . Nginx::version() . ', FPM and ' . parent::store();
    }

    public function contenders(): array
    {
        $dsn = $this->redis->dsn();

        return [
            'distlock' => new Extension($dsn),
            'symfony-bridge' => new SymfonyBridge('distlock in Symfony', $dsn),
            'laravel-bridge' => new LaravelBridge('distlock in Laravel', $dsn, seconds: 10),
            'symfony' => new SymfonyRedis($this->redis),
            'laravel' => new LaravelRedis($this->redis),
            'php-lock' => new PhpLockRedis($this->redis),
            'bare' => new BarePhpRedis($this->redis),
            'none' => new NoLock(),
        ];
    }

    public function workloads(): array
    {
        $site = new Site($this->redis);

        return [
            'requests' => new Requests($site, [
                new Advantage(Metric::Requests, 1.15),
                new Advantage(Metric::Requests, 2, over: SymfonyRedis::class),
                new Advantage(Metric::Requests, 2, over: LaravelRedis::class),
                new Advantage(Metric::Requests, 0.9, over: SymfonyRedis::class, of: SymfonyBridge::class),
                new Advantage(Metric::Requests, 0.9, over: LaravelRedis::class, of: LaravelBridge::class),
            ]),
            'unused' => new EmptyRequest($site, [new Advantage(Metric::ClientCpu, 1 / 1.01, over: NoLock::class)]),
            // A leak of one allocation a request would be 1,400 KB or more.
            'memory' => new WorkerMemory($site, [
                new Limit(Metric::MemoryGrowth, 256),
                new Limit(Metric::PrivateMemory, 3_000),
            ]),
        ];
    }
}
