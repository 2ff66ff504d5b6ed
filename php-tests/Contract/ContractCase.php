<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use Closure;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\SharedStoreCase;

/**
 * What every store promises. A subclass starts its backend, and adds
 * the OrderOfArrival trait if its store serves waiters in turn.
 */
abstract class ContractCase extends SharedStoreCase
{
    use Exclusion;
    use Fencing;
    use Forking;
    use Interruption;
    use Keys;
    use Loss;
    use Outages;
    use Ownership;
    use Release;
    use Renewal;
    use UncertainOutcomes;
    use Waiting;

    /** @return array<string, array{Closure(Backend): void}> */
    public static function dataLosses(): array
    {
        return [
            'flush' => [static fn (Backend $store) => $store->wipe()],
            'empty restart' => [static fn (Backend $store) => $store->restartEmpty()],
        ];
    }
}
