<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use Closure;
use DistLock\Support\Clock;
use DistLock\Support\FaultProxy;
use DistLock\Support\ZooKeeperClient;
use DistLock\Support\ZooKeeperServer;

/** One ZooKeeper or an ensemble, with a proxy in front of each server. */
final class ZooKeeperBackend implements Backend
{
    public const BASE = '/distlock:';

    /** @var list<FaultProxy>|null */
    private ?array $proxies = null;

    /** @param list<ZooKeeperServer> $servers */
    public function __construct(public readonly array $servers)
    {
    }

    public function dsn(): string
    {
        return self::dsnOf($this->servers);
    }

    public function faultyDsn(): string
    {
        return self::dsnOf($this->proxies());
    }

    /** @param list<ZooKeeperServer|FaultProxy> $members */
    public static function dsnOf(array $members): string
    {
        return 'zookeeper://' . implode(',', array_map(fn (object $member) => "127.0.0.1:$member->port", $members));
    }

    public function network(): Network
    {
        return new Network($this->proxies());
    }

    public function shortLease(): float
    {
        return 0.6;
    }

    /** Runs $work in a session of its own, on a server that is up. */
    public function session(Closure $work): mixed
    {
        return current(array_filter($this->servers, fn (ZooKeeperServer $server) => $server->isUp()))->session($work);
    }

    /** @return list<string> the paths of the nodes of a key that needs no escaping, in order of arrival */
    public function queue(string $key): array
    {
        $nodes = $this->session(fn (ZooKeeperClient $client) => $client->children(self::BASE . "/$key"));
        usort($nodes, fn (string $one, string $other) => substr($one, -10) <=> substr($other, -10));

        return $nodes;
    }

    public function waiterCount(string $key): int
    {
        return max(0, count($this->queue($key)) - 1);
    }

    public function storedNames(): array
    {
        return $this->session(fn (ZooKeeperClient $client) => $client->descendants());
    }

    public function wipe(): void
    {
        $wipe = fn (ZooKeeperClient $client) => $client->deleteAtOnce($client->descendants());
        Clock::waitUntil(fn () => $this->session($wipe), 'every node to be deleted');
    }

    public function freeze(): void
    {
        array_map(fn (ZooKeeperServer $server) => $server->freeze(), $this->servers);
    }

    public function resume(): void
    {
        array_map(fn (ZooKeeperServer $server) => $server->resume(), $this->servers);
    }

    public function crash(): void
    {
        array_map(fn (ZooKeeperServer $server) => $server->kill(), $this->servers);
    }

    public function restartEmpty(): void
    {
        array_map(fn (ZooKeeperServer $server) => $server->killAndErase(), $this->servers);
        $this->revive();
    }

    /** Brings every server back, with its data. */
    public function revive(): void
    {
        array_map(fn (ZooKeeperServer $server) => $server->revive(), $this->servers);
        array_map(fn (ZooKeeperServer $server) => $server->awaitService(), $this->servers);
    }

    public function recover(): void
    {
        array_map(fn (FaultProxy $proxy) => $proxy->heal(), $this->proxies ?? []);
        $this->revive();
    }

    public function shutDown(): void
    {
        array_map(fn (FaultProxy $proxy) => $proxy->stop(), $this->proxies ?? []);
        array_map(fn (ZooKeeperServer $server) => $server->stop(), $this->servers);
    }

    /** @return list<FaultProxy> */
    public function proxies(): array
    {
        return $this->proxies ??= array_map(fn ($server) => FaultProxy::start($server->port), $this->servers);
    }
}
