<?php

declare(strict_types=1);

namespace DistLock\Bench\Store;

use DistLock\Support\FaultProxy;
use DistLock\Support\RedisServer;
use Redis;

/** Independent Redis servers, each behind a proxy that delays its replies. */
final class DistantRedises
{
    private const DELAY = 0.002;
    private const DEFAULT_MAX_TTL = 10;

    /** @var list<RedisServer> */
    public readonly array $servers;
    /** @var list<FaultProxy> */
    private readonly array $proxies;

    public function __construct(int $count)
    {
        $this->servers = array_map(static fn (int $_): RedisServer => RedisServer::start(), range(1, $count));
        $this->proxies = array_map(static function (RedisServer $server): FaultProxy {
            $server->awaitUptime(self::DEFAULT_MAX_TTL);
            $proxy = FaultProxy::start($server->port);
            $proxy->delayReplies(self::DELAY);

            return $proxy;
        }, $this->servers);
    }

    public function describe(): string
    {
        $version = (string) $this->servers[0]->info('redis_version');

        return sprintf('Redis %s servers whose replies are delayed %d ms', $version, self::DELAY * 1000);
    }

    /** A Redlock over five of the servers. */
    public function dsn(int $first = 0): string
    {
        $address = static fn (FaultProxy $proxy): string => RedisStore::HOST . ":$proxy->port";

        return 'redlock://' . implode(',', array_map($address, array_slice($this->proxies, $first, 5)));
    }

    /** @return list<Redis> */
    public function connect(): array
    {
        return array_map(static function (FaultProxy $proxy): Redis {
            $redis = new Redis();
            $redis->connect(RedisStore::HOST, $proxy->port);

            return $redis;
        }, $this->proxies);
    }
}
