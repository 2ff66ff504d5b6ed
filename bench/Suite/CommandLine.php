<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Command;
use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\PhpLockRedis;
use DistLock\Bench\Contender\SymfonyRedis;
use DistLock\Bench\Process\Program;
use DistLock\Bench\Workload\CycleRate;
use DistLock\Support\Php;

/** The peers have no such tool, so each gets the shortest script that does the job, in bench/commands. */
final class CommandLine extends OnLoopback
{
    public function contenders(): array
    {
        return [
            'distlock' => new Command(new Extension($this->redis->dsn()), Program::tool('run', $this->redis->dsn())),
            'symfony' => new Command(new SymfonyRedis($this->redis), $this->script('symfony')),
            'php-lock' => new Command(new PhpLockRedis($this->redis), $this->script('php-lock')),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.4, 5, [])];
    }

    /** @return list<string> */
    private function script(string $name): array
    {
        $options = Php::options([], ['posix', 'igbinary', 'redis'], withDistlock: false);

        return [PHP_BINARY, ...$options, dirname(__DIR__) . "/commands/$name.php", (string) $this->redis->port];
    }
}
