<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\RedlockBackend;

/** @large */
final class RedlockContractTest extends ContractCase
{
    protected static function startBackend(): Backend
    {
        return new RedlockBackend(3, maxTtl: self::LONG_LEASE, spares: 9);
    }
}
