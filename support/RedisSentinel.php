<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** A throwaway primary, its replicas, and the Sentinels that watch them. */
final class RedisSentinel
{
    public const NAME = 'locks';

    /**
     * @param non-empty-list<RedisServer> $servers the first primary, then its replicas
     * @param list<RedisServer> $sentinels
     */
    private function __construct(public readonly array $servers, public readonly array $sentinels)
    {
    }

    /**
     * @param float $downAfter how long a server must be silent before the Sentinels call it down
     * @param list<string> $arguments further options for each server and Sentinel
     */
    public static function start(
        int $replicas = 0,
        int $sentinels = 3,
        float $downAfter = 30.0,
        array $arguments = [],
    ): self {
        $primary = RedisServer::start($arguments);
        $servers = [$primary, ...$primary->startReplicas($replicas)];

        $name = self::NAME;
        $configuration = "sentinel monitor $name 127.0.0.1 $primary->port " . (intdiv($sentinels, 2) + 1) . "\n"
            . "sentinel down-after-milliseconds $name " . (int) ($downAfter * 1000) . "\n"
            . "sentinel failover-timeout $name 3000\n";
        $watchers = [];
        while (count($watchers) < $sentinels) {
            $watchers[] = RedisServer::start(['--sentinel', ...$arguments], $configuration);
        }

        $deployment = new self($servers, $watchers);
        $deployment->awaitHealth();

        return $deployment;
    }

    public function dsn(): string
    {
        return 'redis+sentinel://' . RedisServer::addresses($this->sentinels) . '/' . self::NAME;
    }

    /** The server that a Sentinel, by default the first, takes for the primary. */
    public function primary(?RedisServer $sentinel = null): RedisServer
    {
        $address = ($sentinel ?? $this->sentinels[0])->items('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', self::NAME);
        foreach ($this->servers as $server) {
            if (in_array((string) $server->port, $address, true)) {
                return $server;
            }
        }
        throw new RuntimeException('The Sentinel names an unknown primary');
    }

    /** Waits until every Sentinel is in touch with every server and with the other Sentinels. */
    public function awaitHealth(): void
    {
        $wanted = [count($this->servers) - 1, count($this->sentinels) - 1, 1];
        foreach ($this->sentinels as $sentinel) {
            Clock::waitUntil(static fn (): bool => $wanted === [
                self::countHealthy($sentinel->items('SENTINEL', 'REPLICAS', self::NAME)),
                self::countHealthy($sentinel->items('SENTINEL', 'SENTINELS', self::NAME)),
                self::countHealthy($sentinel->items('SENTINEL', 'MASTERS')),
            ], "the Sentinel on port $sentinel->port to see everyone", 20.0);
        }
    }

    public function stop(): void
    {
        foreach ([...$this->sentinels, ...$this->servers] as $server) {
            $server->stop();
        }
    }

    /** @param list<mixed> $instances a Sentinel's descriptions, each a list of names and values */
    private static function countHealthy(array $instances): int
    {
        return count(array_filter($instances, static function (mixed $instance): bool {
            /** @var list<string> $instance */
            $fields = array_column(array_chunk($instance, 2), 1, 0);

            return in_array($fields['flags'] ?? '', ['master', 'slave', 'sentinel'], true)
                && ($fields['master-link-status'] ?? 'ok') === 'ok';
        }));
    }
}
