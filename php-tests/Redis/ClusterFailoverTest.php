<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\RedisCluster;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\ClusterBackend;

/** @large */
final class ClusterFailoverTest extends FailoverCase
{
    protected function startBackend(): Backend
    {
        return new ClusterBackend(RedisCluster::start(replicas: 1, nodeTimeout: self::DOWN_AFTER));
    }

    protected function order(RedisServer $replica): void
    {
        // Unlike a plain FAILOVER, this does not stop the primary's writes first.
        $replica->call('CLUSTER', 'FAILOVER', 'FORCE');
    }
}
