<?php

declare(strict_types=1);

namespace DistLock\Tests\Sql;

use DistLock\Support\Clock;
use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Harness\Fork;
use DistLock\Tests\Harness\Grant;

/** The contract, with what a table gives where it differs. */
abstract class SqlContractCase extends ContractCase
{
    /** A released name keeps its row until the sweep, which ordinary use sets off. */
    public function testMoreNamesOnceReleasedLeaveTheStoreNoBigger(): void
    {
        $server = $this->store()->server;
        $held = $this->lock(key: "$this->key-held");
        $held->acquire();
        $fences = array_map(fn (int $number) => Grant::of($this->lock(key: "name-$number"))->fence, range(1, 1100));
        $old = "FROM distlock WHERE name LIKE '%:name-%'";
        self::assertSame(1100, $server->number("SELECT COUNT(*) $old"));

        $twentyMinutes = 1_200_000_000;
        $server->execute(
            "UPDATE distlock SET fence = fence - $twentyMinutes",
            "UPDATE distlock SET expires_at = expires_at - $twentyMinutes WHERE owner = ''",
        );
        Clock::waitUntil(function () use ($server, $old): bool {
            array_map(fn () => Grant::of($this->lock()), range(1, 100));

            return $server->number("SELECT COUNT(*) $old") === 0;
        }, 'the sweep', 30.0);

        $this->assertTaken("$this->key-held");
        self::assertGreaterThan(max($fences), Grant::of($this->lock(key: 'name-1'))->fence);
    }

    /** Each renewal is a commit, and a loaded machine cannot make 500 of them a second. */
    public function testChildrenForkedAmidRenewalsRenewTheirOwnLocksAndExit(): void
    {
        $this->lease *= 4;

        parent::testChildrenForkedAmidRenewalsRenewTheirOwnLocksAndExit();
    }

    /** A waiter far back is not connected, and asks only once a second. */
    public function testFiftyKilledWaitersDoNotDelayALiveOne(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        // They all connect at once.
        $patient = $this->lock(dsn: $this->store()->dsn() . '?timeout=10');
        $doomed = array_map(fn () => $this->fork(fn () => Grant::of($patient)), range(1, 50));
        Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) === 50, 'the waiters to queue');
        $live = $this->waiter();

        array_map(fn (Fork $waiter) => $waiter->kill(), $doomed);

        self::assertHandsOver($lock, $live, 1.0);
    }
}
