<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\RedisServer;

/** One Redis primary, which clients reach by its address. */
final class RedisBackend extends RedisDeployment
{
    public readonly RedisServer $server;

    /** @param list<string> $arguments for redis-server */
    public function __construct(array $arguments = [], int $replicas = 0)
    {
        $this->server = RedisServer::start($arguments);
        parent::__construct([$this->server, ...$this->server->startReplicas($replicas)]);
    }

    public function dsn(): string
    {
        return $this->server->dsn();
    }
}
