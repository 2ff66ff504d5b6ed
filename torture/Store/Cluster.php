<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Support\RedisCluster;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\ClusterBackend;

/** Three primaries, each with a replica. */
final class Cluster extends Replicated
{
    private readonly RedisCluster $cluster;

    public function __construct()
    {
        $this->cluster = RedisCluster::start(replicas: 1, nodeTimeout: self::DOWN_AFTER);
        parent::__construct(new ClusterBackend($this->cluster), shards: 3);
    }

    /** Unlike a plain FAILOVER, this does not stop the primary's writes first. */
    protected function orderFailover(RedisServer $replica): void
    {
        $replica->call('CLUSTER', 'FAILOVER', 'FORCE');
    }

    protected function isSettled(): bool
    {
        $this->cluster->awaitHealth();
        $suspects = static fn (RedisServer $node): bool => str_contains($node->text('CLUSTER', 'NODES'), 'fail');

        return array_filter($this->cluster->nodes, $suspects) === [];
    }
}
