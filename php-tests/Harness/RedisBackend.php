<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\FaultProxy;
use DistLock\Support\RedisServer;

/** One Redis server. */
final class RedisBackend implements Backend
{
    public readonly RedisServer $server;
    private ?FaultProxy $proxy = null;

    /** @param list<string> $arguments for redis-server */
    public function __construct(array $arguments = [])
    {
        $this->server = RedisServer::start($arguments);
    }

    public function dsn(): string
    {
        return $this->server->dsn();
    }

    public function faultyDsn(): string
    {
        return 'redis://127.0.0.1:' . $this->proxy()->port;
    }

    public function network(): Network
    {
        return new Network([$this->proxy()]);
    }

    public function shortLease(): float
    {
        return 0.6;
    }

    public function waiterCount(string $key): int
    {
        $queue = $this->storedName('queue', $key);

        return $queue === null ? 0 : (int) $this->server->call('ZCARD', $queue);
    }

    public function storedNames(): array
    {
        return array_map(strval(...), (array) $this->server->call('KEYS', '*'));
    }

    /** The Redis key of one part of a lock, such as its "lock" or its "queue", if that exists. */
    public function storedName(string $part, string $key): ?string
    {
        return current(array_filter($this->storedNames(), fn ($name) => str_ends_with($name, "}:$part:$key"))) ?: null;
    }

    public function wipe(): void
    {
        $this->server->call('FLUSHALL');
    }

    public function freeze(): void
    {
        $this->server->freeze();
    }

    public function resume(): void
    {
        $this->server->resume();
    }

    public function crash(): void
    {
        $this->server->kill();
    }

    public function restartEmpty(): void
    {
        $this->server->restart();
    }

    public function recover(): void
    {
        $this->server->isRunning() ? $this->resume() : $this->restartEmpty();
        $this->proxy?->heal();
        $this->proxy?->cutExisting();
    }

    public function shutDown(): void
    {
        $this->proxy?->stop();
        $this->server->stop();
    }

    private function proxy(): FaultProxy
    {
        return $this->proxy ??= FaultProxy::start($this->server->port);
    }
}
