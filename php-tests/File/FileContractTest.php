<?php

declare(strict_types=1);

namespace DistLock\Tests\File;

use DistLock\Tests\Contract;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\FileBackend;
use DistLock\Tests\Harness\SharedStoreCase;
use DistLock\Tests\Model\RandomCalls;

/**
 * The contract, without what only a connection can show: a directory delays and loses no reply.
 *
 * @large
 */
final class FileContractTest extends SharedStoreCase
{
    use Contract\Exclusion;
    use Contract\Fencing;
    use Contract\Forking;
    use Contract\Inspection;
    use Contract\Interruption;
    use Contract\Keys;
    use Contract\Leases {
        testALeaseWhoseRepliesAreLostIsTakenExtendedAndReleasedOnce as private;
        testALeaseWhoseRepliesAreLateLeavesNoOrphanAfterItsRelease as private;
    }
    use Contract\Loss {
        testTheLeaseIsCountedFromBeforeTheRequestThatWonIt as private;
    }
    use Contract\OrderOfArrival;
    use Contract\Ownership;
    use Contract\Release;
    use Contract\Renewal {
        testThousandsOfShortAndFailedSectionsLeaveNoKeyAndNoRenewal as private;
        testReadingAHoldsStateCostsNoRoundTrip as private;
    }
    use Contract\SeveralKeys {
        testAListWhoseRepliesAreLostIsTakenOnceAndReleasedWithoutALoss as private;
    }
    use Contract\Shares;
    use Contract\Waiting {
        testAWaiterWhoseConnectionsCloseStillGetsTheLock as private;
    }
    use RandomCalls;

    public static function dataLosses(): array
    {
        return ['files deleted' => [static fn (Backend $store) => $store->wipe()]];
    }

    protected static function startBackend(): Backend
    {
        return new FileBackend();
    }
}
