<?php

declare(strict_types=1);

namespace DistLock\Bench\Store;

use DistLock\Support\FaultProxy;
use DistLock\Support\RedisServer;
use Redis;

/** A throwaway Redis on the loopback interface, or behind a proxy that delays its replies. */
final class RedisStore implements Store
{
    public const HOST = '127.0.0.1';
    private const DEFAULT_MAX_TTL = 10;

    public readonly RedisServer $server;
    /** Where clients connect. */
    public readonly int $port;
    private readonly ?FaultProxy $proxy;

    public function __construct(float $delay = 0.0)
    {
        $this->server = RedisServer::start();
        $this->proxy = $delay > 0 ? FaultProxy::start($this->server->port) : null;
        $this->proxy?->delayReplies($delay);
        $this->port = $this->proxy->port ?? $this->server->port;
    }

    public function dsn(): string
    {
        return 'redis://' . self::HOST . ":$this->port";
    }

    public function connect(): Redis
    {
        $redis = new Redis();
        $redis->connect(self::HOST, $this->port);

        return $redis;
    }

    /** A Redis that has just started has no vote in a quorum. */
    public function awaitVotingAge(): void
    {
        $this->server->awaitUptime(self::DEFAULT_MAX_TTL);
    }

    public function version(): string
    {
        return (string) $this->info()['redis_version'];
    }

    public function usage(): Usage
    {
        $info = $this->info();

        // Redis reads from a socket once for each request, however many commands that carries or runs.
        return new Usage(
            (int) $info['total_reads_processed'],
            (float) $info['used_cpu_sys'] + (float) $info['used_cpu_user'],
        );
    }

    /** How many commands the server has run, those inside scripts included; or how often it has run one. */
    public function commands(?string $name = null): int
    {
        if ($name === null) {
            return (int) $this->info()['total_commands_processed'];
        }
        $statistics = $this->server->text('INFO', 'commandstats');

        return preg_match("/^cmdstat_$name:calls=(\d+)/m", $statistics, $match) ? (int) $match[1] : 0;
    }

    /** @return array<string, int|float|string> */
    private function info(): array
    {
        /** @var array<string, int|float|string> */
        return $this->connect()->info();
    }
}
