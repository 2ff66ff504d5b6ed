<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\Leases;
use DistLock\Tests\Contract\OrderOfArrival;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\EtcdBackend;

/** @large */
final class ContractTest extends ContractCase
{
    use Leases;
    use OrderOfArrival;

    protected static function startBackend(): Backend
    {
        return new EtcdBackend();
    }
}
