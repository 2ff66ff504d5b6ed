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

    /** @return array<string, int|float|string> */
    private function info(): array
    {
        /** @var array<string, int|float|string> */
        return $this->connect()->info();
    }
}
