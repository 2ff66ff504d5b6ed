<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\Leases;
use DistLock\Tests\Contract\OrderOfArrival;
use DistLock\Tests\Contract\Shares;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\RedisBackend;
use DistLock\Tests\Model\RandomCalls;

/** @large */
final class SingleServerContractTest extends ContractCase
{
    use Leases;
    use OrderOfArrival;
    use RandomCalls;
    use Shares;

    protected static function startBackend(): Backend
    {
        return new RedisBackend();
    }
}
