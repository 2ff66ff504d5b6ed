<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\RedisSentinel;
use DistLock\Support\RedisServer;

/** A Redis primary that clients find through Sentinels. */
final class SentinelBackend extends RedisDeployment
{
    public function __construct(private readonly RedisSentinel $deployment)
    {
        parent::__construct($deployment->servers, $deployment->sentinels);
    }

    public function dsn(): string
    {
        return $this->deployment->dsn();
    }

    /** @param list<RedisServer> $sentinels */
    public static function dsnOf(array $sentinels): string
    {
        return 'redis+sentinel://' . RedisServer::addresses($sentinels) . '/' . RedisSentinel::NAME;
    }

    public function primaryOf(string $key): RedisServer
    {
        return $this->deployment->primary();
    }

    protected function reassemble(): void
    {
        parent::reassemble();
        $this->deployment->awaitHealth();
    }

    protected function referrals(): array
    {
        return ["\$5\r\n%d\r\n"];
    }
}
