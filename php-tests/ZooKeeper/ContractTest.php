<?php

declare(strict_types=1);

namespace DistLock\Tests\ZooKeeper;

use Closure;
use DistLock\Support\ZooKeeperServer;
use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Contract\OrderOfArrival;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\ZooKeeperBackend;
use DistLock\Tests\Model\RandomCalls;

/** @large */
final class ContractTest extends ContractCase
{
    use OrderOfArrival;
    use RandomCalls;

    /** A session lasts this many leases, and at least a second. */
    private const SESSION = 1.5;

    /**
     * Instead: as long as the server keeps its log, whatever is deleted and however it restarts.
     *
     * @dataProvider lossesThatSpareTheLog
     */
    public function testTheFenceRisesAcrossALossOfData(Closure $loseData): void
    {
        $before = Grant::of($this->lock())->fence;
        $loseData($this->store());
        $this->awaitService();

        self::assertGreaterThan($before, Grant::of($this->lock())->fence);
    }

    /** @return array<string, array{Closure(ZooKeeperBackend): mixed}> */
    public static function lossesThatSpareTheLog(): array
    {
        return [
            'flush' => [static fn (ZooKeeperBackend $store) => $store->wipe()],
            'crash' => [static fn (ZooKeeperBackend $store) => [$store->crash(), $store->revive()]],
        ];
    }

    /** More: a released name leaves nothing at all, which fewer names can show. */
    public function testMoreNamesOnceReleasedLeaveTheStoreNoBigger(): void
    {
        array_map(fn (int $number) => Grant::of($this->lock(key: "$this->key-$number")), range(1, 100));

        self::assertSame([], $this->traces());
    }

    /** Instead: the hold lasts that long, but is vouched for only one session ahead. */
    public function testExtendLengthensAFixedLeaseAndNeverShortensIt(): void
    {
        $lock = $this->lock(2 * $this->lease, renew: false);
        $lock->acquire();

        $lock->extend(self::LONG_LEASE);
        $lock->extend($this->lease);

        $this->assertOutlastsItsLease($lock, 2 * $this->lease);
        self::assertLessThan(self::SESSION * 2 * $this->lease, $lock->remaining());
    }

    /** Instead: an extension does not lengthen the session, and a holder that is cut off knows. */
    public function testRenewalDoesNotUndoAnExtension(): void
    {
        $lock = $this->faultyLock($this->lease);
        $lock->acquire();
        $lock->extend(self::LONG_LEASE);
        $waiter = $this->waiter();

        $this->network()->cutAll();

        self::assertEndsWithin(1.0, $waiter->result(...));
        self::assertFalse($lock->isHeld());
    }

    /** Instead: a dead holder's key is free when its session ends. */
    public function testAHoldersExpiryIsNoticedPromptly(): void
    {
        $holder = $this->holder($this->lock(2 * $this->lease, renew: false));
        $waiter = $this->waiter();

        $holder->kill();

        self::assertEndsWithin(self::SESSION * 2 * $this->lease, $waiter->result(...));
    }

    /** Instead: together they cost one session. */
    public function testFiftyKilledWaitersDoNotDelayALiveOne(): void
    {
        $this->assertKilledWaitersCost(self::SESSION * 2 * $this->lease, 20, $this->lock(2 * $this->lease, 60));
    }

    /** Instead: it costs its session. */
    public function testAWaiterThatSleptThroughItsTurnCostsASecondAndWaitsAgain(): void
    {
        $this->assertASleeperCosts(1.0, $this->lock($this->lease));
    }

    protected static function startBackend(): Backend
    {
        return new ZooKeeperBackend([ZooKeeperServer::start()]);
    }
}
