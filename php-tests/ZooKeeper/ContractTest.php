<?php

declare(strict_types=1);

namespace DistLock\Tests\ZooKeeper;

use DistLock\Support\ZooKeeperServer;
use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\OrderOfArrival;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\ZooKeeperBackend;

/** @large */
final class ContractTest extends ContractCase
{
    use OrderOfArrival;

    protected static function startBackend(): Backend
    {
        return new ZooKeeperBackend([ZooKeeperServer::start()]);
    }
}
