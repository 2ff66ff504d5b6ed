<?php

declare(strict_types=1);

namespace DistLock\Tests\Sql\Postgres;

use DistLock\Tests\Contract\Leases;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\SqlBackend;
use DistLock\Tests\Model\RandomCalls;
use DistLock\Tests\Sql\SqlContractCase;

/** @large */
final class ContractTest extends SqlContractCase
{
    use Leases;
    use RandomCalls;

    protected static function startBackend(): Backend
    {
        return SqlBackend::postgres();
    }
}
