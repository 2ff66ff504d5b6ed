<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\RedisCluster;
use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\OrderOfArrival;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\ClusterBackend;

/** @large */
final class ClusterContractTest extends ContractCase
{
    use OrderOfArrival;

    protected static function startBackend(): Backend
    {
        return new ClusterBackend(RedisCluster::start());
    }
}
