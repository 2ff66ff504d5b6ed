<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\RedisSentinel;
use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\OrderOfArrival;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\SentinelBackend;

/** @large */
final class SentinelContractTest extends ContractCase
{
    use OrderOfArrival;

    protected static function startBackend(): Backend
    {
        return new SentinelBackend(RedisSentinel::start(replicas: 1));
    }
}
