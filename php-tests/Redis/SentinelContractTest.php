<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\RedisSentinel;
use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\Leases;
use DistLock\Tests\Contract\OrderOfArrival;
use DistLock\Tests\Contract\Shares;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\SentinelBackend;

/** @large */
final class SentinelContractTest extends ContractCase
{
    use Leases;
    use OrderOfArrival;
    use Shares;

    protected static function startBackend(): Backend
    {
        return new SentinelBackend(RedisSentinel::start(replicas: 1));
    }
}
