<?php

declare(strict_types=1);

namespace DistLock\Tests\ZooKeeper;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\ZooKeeperServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Fork;
use DistLock\Tests\Harness\SharedStoreCase;
use DistLock\Tests\Harness\ZooKeeperBackend;

/**
 * Three members, of which any one may fail.
 *
 * @large
 * @method ZooKeeperBackend store()
 */
final class EnsembleTest extends SharedStoreCase
{
    /**
     * @testWith ["leader", "kill"]
     *           ["leader", "freeze"]
     *           ["follower", "kill"]
     *           ["follower", "freeze"]
     */
    public function testAHoldItsRenewalsAndItsWaitersSurviveTheLossOfTheirMember(string $role, string $failure): void
    {
        $victim = $this->member($role);
        // Every session starts on the victim, and can later reach the others.
        $others = $this->store()->proxies();
        unset($others[array_search($victim, $this->store()->servers, true)]);
        array_map(fn ($proxy) => $proxy->cutAll(), $others);
        $lock = $this->faultyLock();
        $lock->acquire();
        $waiters = array_map(fn () => $this->waiter($this->faultyLock(wait: 40)), [1, 2]);
        $this->network()->heal();

        $victim->$failure();

        $until = Clock::now() + $lock->remaining();
        Clock::waitUntil(fn () => !$lock->isHeld() || Clock::now() + $lock->remaining() > $until + 1, 'a renewal', 20);
        $lock->extend(self::LONG_LEASE);
        $this->assertTaken();
        $fence = $lock->fence();
        $lock->release();
        self::assertRising([$fence, ...array_map(fn (Fork $waiter) => $waiter->result()->fence, $waiters)]);
    }

    public function testContendersNeverOverlapThroughAChangeOfLeader(): void
    {
        $locks = array_map(fn () => $this->lock(wait: 30), range(1, 4));

        $this->assertExclusionThrough($locks, $this->member('leader')->kill(...));
    }

    public function testAFollowerThatHasLostTheOthersNeitherRenewsNorGrants(): void
    {
        $this->beImpatient();
        $follower = $this->member('follower');
        $lock = $this->lock($this->lease, dsn: $follower->dsn());
        $lock->acquire();

        // For two seconds it goes on answering reads and keep-alives.
        array_map(fn (ZooKeeperServer $member) => $member === $follower || $member->freeze(), $this->store()->servers);

        Clock::sleep($this->lease);
        self::assertFalse($lock->isHeld());
        $other = $this->lock($this->lease, dsn: $follower->dsn(), key: "$this->key-other");
        self::assertThrows(StoreException::class, $other->tryAcquire(...));
    }

    /** The follower takes the latest keep-alives with it, before it has told the leader of them. */
    public function testAHolderWhoseOnlyMemberDiesKnowsBeforeItsSessionExpires(): void
    {
        $follower = $this->member('follower');
        $lock = $this->lock(2 * $this->lease, dsn: $follower->dsn(), renew: false);
        $lock->acquire();
        $lock->extend(3 * self::LONG_LEASE);
        $waiter = $this->waiter($this->lock(dsn: $this->member('leader')->dsn()));
        Clock::sleep(2 * $this->lease);

        $lock->extend(3 * self::LONG_LEASE);
        $follower->kill();

        self::assertGreaterThan(Clock::now() + $lock->remaining(), $waiter->result()->at);
    }

    public function testAReleaseIsSeenAtOnceOnAnotherMember(): void
    {
        $locks = array_map(fn (ZooKeeperServer $member) => $this->lock(dsn: $member->dsn()), $this->store()->servers);
        $attempt = fn (int $turn) => $locks[$turn % 3]->trySynchronized($locks[$turn % 3]->fence(...));

        self::assertRising([0, ...array_map($attempt, range(1, 30))]);
    }

    protected static function startBackend(): Backend
    {
        return new ZooKeeperBackend(ZooKeeperServer::startEnsemble());
    }

    private function member(string $role): ZooKeeperServer
    {
        return current(array_filter($this->store()->servers, fn (ZooKeeperServer $it) => $it->mode() === $role));
    }
}
