<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\RedisCluster;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\ClusterBackend;

final class ClusterAcknowledgementTest extends AcknowledgementCase
{
    protected static function startBackend(): Backend
    {
        return new ClusterBackend(RedisCluster::start(replicas: 1, nodeTimeout: 8.0));
    }
}
