<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\Clock;
use DistLock\Support\RedisServer;

/** The slot of a lock on its way to another primary, step by step as redis-cli does it. */
final class SlotMigration
{
    public readonly RedisServer $source;
    public readonly RedisServer $target;
    private readonly int $slot;

    public function __construct(private readonly ClusterBackend $cluster, string $key)
    {
        // A target that has yet to hear the highest epoch takes too low a one, and gossip undoes the move.
        Clock::waitUntil($this->epochsAreKnownToAll(...), 'the nodes to agree on their epochs');
        $this->slot = ClusterBackend::slotOf($key);
        $this->source = $cluster->primaryOf($key);
        $this->target = $cluster->primaryOf($cluster->keyApartFrom($key));
        $this->target->call('CLUSTER', 'SETSLOT', $this->slot, 'IMPORTING', $this->source->text('CLUSTER', 'MYID'));
        $this->source->call('CLUSTER', 'SETSLOT', $this->slot, 'MIGRATING', $this->target->text('CLUSTER', 'MYID'));
    }

    /** Moves the keys whose names contain $text. */
    public function moveKeys(string $text = ''): void
    {
        foreach ($this->source->items('CLUSTER', 'GETKEYSINSLOT', $this->slot, 1000) as $name) {
            if (str_contains($name, $text)) {
                $this->source->call('MIGRATE', '127.0.0.1', $this->target->port, $name, 0, 5000, 'REPLACE');
            }
        }
    }

    public function finish(): void
    {
        $this->moveKeys();
        $id = $this->target->text('CLUSTER', 'MYID');
        foreach ([$this->target, ...$this->cluster->servers] as $node) {
            $node->call('CLUSTER', 'SETSLOT', $this->slot, 'NODE', $id);
        }
    }

    private function epochsAreKnownToAll(): bool
    {
        $views = array_map(function (RedisServer $node): array {
            $nodes = $node->text('CLUSTER', 'NODES');
            preg_match_all('/^(\w+) \S+ \S*master\S* - \d+ \d+ (\d+)/m', $nodes, $primaries);

            return array_combine($primaries[1], $primaries[2]);
        }, $this->cluster->servers);

        return count(array_unique($views, SORT_REGULAR)) === 1 && array_unique($views[0]) === $views[0];
    }
}
