<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\RedisServer;

/** A test with a Redis server all to itself, which it may configure or ruin. */
abstract class RedisCase extends StoreCase
{
    protected RedisServer $redis;
    private RedisBackend $backend;

    protected function setUp(): void
    {
        $this->backend = new RedisBackend($this->serverArguments());
        $this->redis = $this->backend->server;
        parent::setUp();
    }

    protected function tearDown(): void
    {
        parent::tearDown();
        $this->backend->shutDown();
    }

    protected function store(): RedisBackend
    {
        return $this->backend;
    }

    /** @return list<string> */
    protected function serverArguments(): array
    {
        return [];
    }

    /** The server's DSN with "user:password" or ":password" in it. */
    protected function dsnAs(string $credentials): string
    {
        return "redis://$credentials@127.0.0.1:{$this->redis->port}";
    }

    /** A number from INFO. */
    protected function statistic(string $name): int
    {
        $info = (string) $this->redis->call('INFO');

        return preg_match("/^$name:(\\d+)/m", $info, $match) ? (int) $match[1] : self::fail("INFO has no $name");
    }
}
