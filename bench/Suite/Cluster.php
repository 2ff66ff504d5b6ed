<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Support\RedisCluster;

final class Cluster extends RedisTopology
{
    private readonly RedisCluster $cluster;

    public function __construct()
    {
        $this->cluster = RedisCluster::start();
        parent::__construct('a Cluster of three primaries without replicas', $this->cluster->dsn());
    }
}
