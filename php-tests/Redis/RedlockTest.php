<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Lease;
use DistLock\LockLostException;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\FaultProxy;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Fork;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\RedlockBackend;
use DistLock\Tests\Harness\SharedStoreCase;

/**
 * A majority of five servers decides, whatever the others do.
 *
 * @method RedlockBackend store()
 * @large
 */
final class RedlockTest extends SharedStoreCase
{
    protected static function startBackend(): Backend
    {
        return new RedlockBackend(5, maxTtl: self::LONG_LEASE);
    }

    public function testTwoFrozenMembersDelayNothingAndTheirLateGrantsAreCleanedUp(): void
    {
        ini_set('distlock.timeout', '5');
        $lock = $this->lock();
        $lock->synchronized(fn () => $this->assertLockedOnly(0, 1, 2, 3, 4));
        $this->assertLockedOnly();
        $this->store()->callEach('CONFIG', 'RESETSTAT');
        array_map(fn (RedisServer $member) => $member->freeze(), $this->members(0, 1));

        self::assertEndsWithin(4.0, fn () => array_map(fn () => Grant::of($lock), range(1, 10)));

        $this->store()->resume();
        foreach ($this->members(0, 1) as $member) {
            Clock::waitUntil(fn () => str_contains($member->text('INFO', 'commandstats'), 'hset'), 'a late grant');
        }
        $this->assertLockedOnly();
    }

    public function testANewClientHoldsRenewsAndHandsOverWithTwoMembersOutOfReach(): void
    {
        $this->proxy(0)->blackHoleAll();
        $this->proxy(1)->cutAll();
        $lock = $this->faultyLock($this->lease);

        self::assertEndsWithin(0, $lock->acquire(...));

        self::assertIsRenewed($lock);
        self::assertFalse(self::assertEndsWithin(0, fn () => $this->elsewhere($lock->tryAcquire(...))));
        self::assertHandsOver($lock, $this->waiter($lock));
    }

    public function testAllMembersAreAskedAtOnce(): void
    {
        $lock = $this->warmFaultyLock();
        $this->network()->delayReplies(0.8);

        // One after the other, a majority would take 2.4 s.
        self::assertEndsWithin(0.8, $lock->acquire(...));
        self::assertEndsWithin(0.8, $lock->release(...));
    }

    public function testAMajorityOutOfReachIsAnErrorThatNamesItAndTheOtherGrantsAreUndone(): void
    {
        $this->beImpatient();
        array_map(fn (int $member) => $this->proxy($member)->cutAll(), [0, 1, 2]);

        $error = self::assertThrows(StoreException::class, $this->faultyLock()->tryAcquire(...));

        self::assertStringContainsString("127.0.0.1:{$this->proxy(0)->port}", $error->getMessage());
        $this->assertLockedOnly();
    }

    public function testLeftoversOnAMinorityDoNotBlockAndAreLeftAlone(): void
    {
        $this->occupy(0, 1);

        self::assertTrue($this->lock()->trySynchronized(fn () => true));

        $this->assertLockedOnly(0, 1);
    }

    public function testAKeyTakenOnAMajorityIsBusyAndTheOtherGrantsAreUndone(): void
    {
        $this->occupy(2, 3, 4);

        self::assertFalse($this->lock()->tryAcquire());

        $this->assertLockedOnly(2, 3, 4);
    }

    public function testHalfOfAnEvenNumberIsNoMajority(): void
    {
        $this->occupy(0, 1);

        self::assertFalse($this->lock(dsn: $this->store()->dsnOf($this->members(0, 1, 2, 3)))->tryAcquire());
    }

    public function testGrantsThatTookLongerThanTheLeaseAreNoHold(): void
    {
        $lock = $this->warmFaultyLock($this->lease);
        $this->network()->delayReplies(1.2 * $this->lease);

        self::assertThrows(StoreException::class, fn () => $lock->trySynchronized(self::neverRuns()));
    }

    public function testAHoldSurvivesTheLossOfAMinorityOfItsGrantsButNotOneMore(): void
    {
        $lock = $this->lock(2 * $this->lease);
        $lock->acquire();
        $this->assertLockedOnly(0, 1, 2, 3, 4);

        array_map(fn (RedisServer $member) => $member->call('FLUSHALL'), $this->members(0, 1));
        self::assertIsRenewed($lock);
        $this->members(2)[0]->call('FLUSHALL');

        self::assertLostWithin($this->lease, $lock);
    }

    public function testAReleaseWaitsForTheSlowMemberThatDecidesWhetherItWasALoss(): void
    {
        ini_set('distlock.timeout', '5');
        $lock = $this->warmFaultyLock();
        $lock->acquire();
        $this->assertLockedOnly(0, 1, 2, 3, 4);
        array_map(fn (RedisServer $member) => $member->call('FLUSHALL'), $this->members(0, 1, 2));
        $this->proxy(0)->delayReplies(0.2);

        self::assertThrows(LockLostException::class, $lock->release(...));
    }

    public function testInspectionNeverGuessesTheHolderFromAMinority(): void
    {
        ini_set('distlock.timeout', '1.5');
        $this->holder()->freeze();
        $this->assertLockedOnly(0, 1, 2, 3, 4);
        array_map(fn (RedisServer $member) => $member->call('FLUSHALL'), $this->members(2, 3, 4));
        $this->proxy(2)->delayReplies(0.1);
        self::assertSame([], $this->faultyLock()->inspect()['holders']);

        $this->proxy(2)->cutAll();

        self::assertThrows(StoreException::class, $this->faultyLock()->inspect(...), 'disagree');
    }

    public function testTheFenceRisesWhenTheMemberThatWasAheadIsNotInTheNextMajority(): void
    {
        $lock = $this->faultyLock();
        $fence = Grant::of($lock)->fence;
        $this->assertLockedOnly();
        // As if its clock were an hour fast.
        [$ahead] = $this->members(0);
        foreach ($ahead->items('KEYS', '*:fence') as $counter) {
            $ahead->call('SET', $counter, $fence + 3_600_000_000);
        }
        array_map(fn (int $member) => $this->proxy($member)->cutAll(), [3, 4]);
        $first = $this->elsewhere(fn () => Grant::of($lock))->fence;

        $this->network()->heal();
        array_map(fn (int $member) => $this->proxy($member)->cutAll(), [0, 1]);

        self::assertRising([$fence, $first, $this->elsewhere(fn () => Grant::of($lock))->fence]);
    }

    public function testALeaseKeepsItsFenceWhenAMemberWithAHigherOneAnswersAgain(): void
    {
        $this->warmFaultyLock();
        $lease = new Lease($this->key, self::LONG_LEASE, dsn: $this->store()->faultyDsn());
        self::assertTrue($lease->tryAcquire());
        $this->assertLockedOnly(0, 1, 2, 3, 4);
        $this->proxy(0)->cutAll();
        $fence = $lease->fence();
        [$ahead] = $this->members(0);
        $name = $this->store()->storedName('lock', $this->key);
        $ahead->call('HSET', $name, $ahead->items('HKEYS', $name)[0], '1 ' . ($fence + 1));

        // The others answer after it, and slowly enough for the grace to cover a loaded machine.
        array_map(fn (int $member) => $this->proxy($member)->delayReplies(0.3), [1, 2, 3, 4]);
        $this->proxy(0)->heal();

        self::assertSame($fence, $lease->fence());
        self::assertSame($fence, $lease->synchronized($lease->fence(...)));
    }

    public function testAFenceThatCannotBeWrittenBackIsNotGivenOut(): void
    {
        $this->beImpatient();
        $lock = $this->warmFaultyLock();
        $lock->acquire();
        array_map(fn (int $member) => $this->proxy($member)->cutAll(), [0, 1, 2]);

        self::assertThrows(StoreException::class, $lock->fence(...));

        self::assertTrue($lock->isHeld());
    }

    public function testASingleAttemptVotesAgainAfterASplit(): void
    {
        $lock = $this->warmFaultyLock();
        $this->proxy(4)->cutAll();
        // Each stands for a rival that has won one member, and gives up after a moment.
        $this->occupy(0);
        (new Lease($this->key, 0.05, dsn: $this->members(1)[0]->dsn()))->tryAcquire();

        self::assertTrue($lock->tryAcquire());
    }

    public function testContendersWhoseVotesSplitNeitherOverlapNorStarve(): void
    {
        // Each asks the members in another order, so that their requests cross.
        $locks = array_map(
            fn (int $first) => $this->lock(dsn: $this->store()->dsnOf($this->members(...range($first, $first + 4)))),
            range(0, 4),
        );

        $this->assertExclusionThrough($locks, fn () => $this->members(0)[0]->freeze());
    }

    public function testWaitersWhomTheMembersQueuedInDifferentOrdersAreAllServedPromptly(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiters = array_map(fn () => $this->waiter(), range(1, 3));
        $queue = $this->store()->storedName('queue', $this->key);
        foreach ($this->store()->servers as $index => $member) {
            Clock::waitUntil(fn () => $member->call('ZCARD', $queue) === 3, 'everyone to queue');
            $member->call('ZADD', $queue, 1, $member->items('ZRANGE', $queue, 0, -1)[$index % 3]);
        }

        $lock->release();

        self::assertEndsWithin(1.0, fn () => array_map(fn (Fork $waiter) => $waiter->result(), $waiters));
        $this->assertFreeSoon();
    }

    public function testAWaiterDoesNotPoll(): void
    {
        $this->holder();
        $this->waiter($this->faultyLock());
        $this->proxy(0)->countRequestsWith($this->key);

        Clock::sleep(1.0);

        self::assertLessThanOrEqual(4, $this->proxy(0)->requests());
    }

    /** @return list<RedisServer> */
    private function members(int ...$indexes): array
    {
        return array_map(fn (int $index) => $this->store()->servers[$index % 5], $indexes);
    }

    private function proxy(int $member): FaultProxy
    {
        return $this->store()->proxyOf($this->store()->servers[$member]);
    }

    /** Someone else takes the key on each of these members. */
    private function occupy(int ...$members): void
    {
        array_map(fn (RedisServer $one) => $this->holder($this->lock(dsn: $one->dsn())), $this->members(...$members));
    }

    private function assertLockedOnly(int ...$members): void
    {
        $isLocked = fn (RedisServer $member) => RedlockBackend::isLockedOn($member, $this->key);
        $settled = fn () => array_keys(array_filter($this->store()->servers, $isLocked)) === $members;

        self::assertWithin(1.0, $settled, 'grants on the members [' . implode(', ', $members) . '] alone');
    }
}
