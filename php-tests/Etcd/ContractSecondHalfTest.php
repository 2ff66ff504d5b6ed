<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\Tests\Contract\Leases;
use DistLock\Tests\Contract\OrderOfArrival;
use DistLock\Tests\Model\RandomCalls;

/** @large */
final class ContractSecondHalfTest extends EtcdContractCase
{
    use Leases;
    use OrderOfArrival;
    use RandomCalls;

    protected const HALF = 1;
}
