<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\Leases;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\RedlockBackend;

/** @large */
final class RedlockContractTest extends ContractCase
{
    use Leases;

    protected static function startBackend(): Backend
    {
        return new RedlockBackend(3, maxTtl: self::LONG_LEASE, spares: 9);
    }
}
