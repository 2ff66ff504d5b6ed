<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\RedisServer;

/**
 * A test with a single Redis server all to itself.
 *
 * @method RedisBackend store()
 */
abstract class RedisCase extends PrivateStoreCase
{
    protected RedisServer $redis;

    protected function setUp(): void
    {
        parent::setUp();
        $this->redis = $this->store()->server;
    }

    protected function startBackend(): Backend
    {
        return new RedisBackend($this->serverArguments());
    }

    /** @return list<string> */
    protected function serverArguments(): array
    {
        return [];
    }

    /** The server's DSN with "user:password" or ":password" in it. */
    protected function dsnAs(string $credentials): string
    {
        return $this->store()->dsnAs($credentials);
    }

    /** A number from INFO. */
    protected function statistic(string $name): int
    {
        return (int) ($this->redis->info($name) ?? self::fail("INFO has no $name"));
    }
}
