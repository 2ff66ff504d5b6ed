<?php

declare(strict_types=1);

namespace DistLock\Tests\Quorum;

use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\Leases;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\QuorumBackend;

/** @large */
final class MixedContractTest extends ContractCase
{
    use Leases;

    protected static function startBackend(): Backend
    {
        return new QuorumBackend(maxTtl: self::LONG_LEASE);
    }
}
