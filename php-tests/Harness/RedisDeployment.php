<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\FaultProxy;
use DistLock\Support\RedisServer;

/** What the topologies of Redis have in common: servers that keep locks, each with a proxy in front of it. */
abstract class RedisDeployment implements Backend
{
    /** @var array<int, FaultProxy> by the port of the server behind it */
    private array $proxies = [];

    /**
     * @param list<RedisServer> $servers primaries and replicas
     * @param list<RedisServer> $sentinels which outages of the store leave alone
     */
    public function __construct(public array $servers, public readonly array $sentinels = [])
    {
    }

    /** The DSN with "user:password" or ":password" in it. */
    public function dsnAs(string $credentials): string
    {
        return str_replace('://', "://$credentials@", $this->dsn());
    }

    public function faultyDsn(): string
    {
        $proxies = $this->proxies();

        return preg_replace_callback('/(?<=127\.0\.0\.1:)\d+/', fn ($port) => $proxies[$port[0]]->port, $this->dsn());
    }

    public function network(): Network
    {
        return new Network(array_values($this->proxies()));
    }

    public function proxyOf(RedisServer $server): FaultProxy
    {
        return $this->proxies()[$server->port];
    }

    public function shortLease(): float
    {
        return 0.6;
    }

    /** The server that grants the key now. */
    public function primaryOf(string $key): RedisServer
    {
        return $this->servers[0];
    }

    /** @return list<RedisServer> */
    public function replicasOf(string $key): array
    {
        $primary = $this->primaryOf($key);

        return array_values(array_filter($this->servers, fn (RedisServer $server) => $server !== $primary));
    }

    public function waiterCount(string $key): int
    {
        return self::waitersOn($this->primaryOf($key), $key);
    }

    public function storedNames(): array
    {
        $names = array_map(fn (RedisServer $server) => $server->items('KEYS', '*'), $this->primaries());

        return array_values(array_unique(array_merge(...$names)));
    }

    /** The Redis key of one part of a lock, such as its "lock" or its "queue", if that exists. */
    public function storedName(string $part, string $key): ?string
    {
        return self::nameOn($this->primaryOf($key), $part, $key);
    }

    /** Whether this one server has a grant of the key. */
    public static function isLockedOn(RedisServer $server, string $key): bool
    {
        return self::nameOn($server, 'lock', $key) !== null;
    }

    /** How often the servers have been sent a command, in lower case, since they started or CONFIG RESETSTAT. */
    public function callsOf(string $command): int
    {
        $calls = function (RedisServer $server) use ($command): int {
            preg_match("/^cmdstat_$command:calls=(\\d+)/m", $server->text('INFO', 'commandstats'), $match);

            return (int) ($match[1] ?? 0);
        };

        return array_sum(array_map($calls, $this->servers));
    }

    public function callEach(string|int ...$words): void
    {
        array_map(fn (RedisServer $server) => $server->call(...$words), $this->servers);
    }

    public function wipe(): void
    {
        array_map(fn (RedisServer $server) => $server->call('FLUSHALL'), $this->primaries());
    }

    public function freeze(): void
    {
        array_map(fn (RedisServer $server) => $server->freeze(), $this->servers);
    }

    public function resume(): void
    {
        array_map(fn (RedisServer $server) => $server->resume(), $this->servers);
    }

    public function crash(): void
    {
        array_map(fn (RedisServer $server) => $server->kill(), $this->servers);
    }

    public function restartEmpty(): void
    {
        $this->crash();
        $this->restart($this->servers);
    }

    public function recover(): void
    {
        $all = [...$this->servers, ...$this->sentinels];
        array_map(fn (RedisServer $server) => $server->resume(), $all);
        $this->restart(array_filter($all, fn (RedisServer $server) => !$server->isRunning()));
        foreach ($this->proxies as $proxy) {
            $proxy->heal();
            $proxy->cutExisting();
        }
    }

    public function shutDown(): void
    {
        array_map(fn ($process) => $process->stop(), [...$this->proxies, ...$this->sentinels, ...$this->servers]);
    }

    /** @return list<RedisServer> */
    protected function primaries(): array
    {
        return [$this->primaryOf('')];
    }

    /** Puts the deployment together again after servers have restarted. */
    protected function reassemble(): void
    {
        array_map(fn (RedisServer $replica) => $replica->follow($this->primaryOf('')), $this->replicasOf(''));
    }

    /**
     * How a server's port looks where Redis tells clients to connect to it.
     *
     * @return list<string> formats for sprintf()
     */
    protected function referrals(): array
    {
        return [];
    }

    protected static function waitersOn(RedisServer $server, string $key): int
    {
        $queue = self::nameOn($server, 'queue', $key);

        return $queue === null ? 0 : (int) $server->call('ZCARD', $queue);
    }

    private static function nameOn(RedisServer $server, string $part, string $key): ?string
    {
        $names = $server->items('KEYS', "*}:$part:*");

        return current(array_filter($names, fn (string $name) => str_ends_with($name, "}:$part:$key"))) ?: null;
    }

    /** @param array<RedisServer> $servers */
    private function restart(array $servers): void
    {
        if ($servers !== []) {
            array_map(fn (RedisServer $server) => $server->restart(), $servers);
            $this->reassemble();
        }
    }

    /** @return array<int, FaultProxy> */
    private function proxies(): array
    {
        $lacksOne = fn (RedisServer $server) => !isset($this->proxies[$server->port]);
        $bare = array_filter([...$this->servers, ...$this->sentinels], $lacksOne);
        if ($bare !== []) {
            foreach ($bare as $server) {
                $this->proxies[$server->port] = FaultProxy::start($server->port);
            }
            // A client that came in through a proxy is referred to proxies, and so stays behind them.
            foreach ($this->referrals() as $format) {
                foreach ($this->proxies as $port => $proxy) {
                    $this->network()->translate(sprintf($format, $port), sprintf($format, $proxy->port));
                }
            }
        }

        return $this->proxies;
    }
}
