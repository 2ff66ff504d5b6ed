<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\OrderOfArrival;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\RedisBackend;

/** @large */
final class ReplicaContractTest extends ContractCase
{
    use OrderOfArrival;

    protected static function startBackend(): Backend
    {
        return new RedisBackend(replicas: 1);
    }
}
