<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** A throwaway Redis Cluster, whose slots are spread evenly. */
final class RedisCluster
{
    private const SLOTS = 16384;

    /** @param list<RedisServer> $nodes the first primaries, then their replicas */
    private function __construct(public readonly array $nodes)
    {
    }

    /**
     * @param int $replicas for each primary
     * @param float $nodeTimeout how long a node must be silent before the others call it down
     * @param list<string> $arguments further options for each node
     */
    public static function start(
        int $primaries = 3,
        int $replicas = 0,
        float $nodeTimeout = 15.0,
        array $arguments = [],
    ): self {
        $milliseconds = (string) (int) ($nodeTimeout * 1000);
        $arguments = ['--cluster-enabled', 'yes', '--cluster-node-timeout', $milliseconds, ...$arguments];
        $nodes = [];
        foreach (array_chunk(range(0, self::SLOTS - 1), max(1, (int) ceil(self::SLOTS / $primaries))) as $slots) {
            $nodes[] = $primary = self::startNode($arguments, $nodes);
            $primary->call('CLUSTER', 'ADDSLOTS', ...$slots);
        }
        foreach ($nodes as $primary) {
            for ($count = 0; $count < $replicas; $count++) {
                $nodes[] = $replica = self::startNode($arguments, $nodes);
                self::attach($replica, $primary);
            }
        }

        $cluster = new self($nodes);
        $cluster->awaitHealth();

        return $cluster;
    }

    public function dsn(): string
    {
        return 'redis+cluster://' . RedisServer::addresses($this->nodes);
    }

    /** @return list<RedisServer> the slot's primary and then its replicas, as the first node that is awake lists them */
    public function serversOf(int $slot): array
    {
        $awake = array_values(array_filter($this->nodes, static fn (RedisServer $node): bool => $node->isAwake()));
        $byPort = array_column($this->nodes, null, 'port');
        foreach (self::layout($awake[0]) as [$first, $last, $ports]) {
            if ($first <= $slot && $slot <= $last) {
                return array_map(static fn (int $port): RedisServer => $byPort[$port], $ports);
            }
        }
        throw new RuntimeException("No node serves slot $slot");
    }

    /** Waits until every node takes requests and lists every node. */
    public function awaitHealth(): void
    {
        foreach ($this->nodes as $node) {
            Clock::waitUntil(
                fn (): bool => str_contains($node->text('CLUSTER', 'INFO'), 'cluster_state:ok')
                    && self::countListed($node) === count($this->nodes),
                "the node on port $node->port to see the whole cluster",
                20.0,
            );
        }
    }

    public function stop(): void
    {
        foreach ($this->nodes as $node) {
            $node->stop();
        }
    }

    /**
     * @param list<string> $arguments
     * @param list<RedisServer> $others
     */
    private static function startNode(array $arguments, array $others): RedisServer
    {
        $node = RedisServer::start($arguments);
        $node->call('CLUSTER', 'SET-CONFIG-EPOCH', count($others) + 1);
        foreach ($others as $other) {
            $node->call('CLUSTER', 'MEET', '127.0.0.1', $other->port);
        }

        return $node;
    }

    private static function attach(RedisServer $replica, RedisServer $primary): void
    {
        $id = $primary->text('CLUSTER', 'MYID');
        Clock::waitUntil(static fn (): bool => str_contains($replica->text('CLUSTER', 'NODES'), $id), 'nodes to meet');
        $replica->call('CLUSTER', 'REPLICATE', $id);
        $replica->catchUpWith($primary);
        // From Redis 7, a replica is not listed until it has received a write.
        $primary->call('FLUSHALL');
    }

    private static function countListed(RedisServer $node): int
    {
        $ports = [];
        foreach (self::layout($node) as $range) {
            array_push($ports, ...$range[2]);
        }

        return count(array_unique($ports));
    }

    /** @return list<array{int, int, list<int>}> each range's first slot, last slot and ports */
    private static function layout(RedisServer $node): array
    {
        /** @var list<array{int, int, ...<int, array{string, int}>}> $ranges */
        $ranges = $node->call('CLUSTER', 'SLOTS');
        $layout = [];
        foreach ($ranges as $range) {
            /** @var list<array{string, int}> $servers */
            $servers = array_slice($range, 2);
            $layout[] = [$range[0], $range[1], array_map(static fn (array $server): int => $server[1], $servers)];
        }

        return $layout;
    }
}
