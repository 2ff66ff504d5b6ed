<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\EtcdServer;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Tests\Harness\Grant;

/** Three members, of which any one may be lost. */
final class ClusterTest extends EtcdCase
{
    /** Outlasts an election on a loaded machine. */
    private const LEASE = 6.0;

    protected function startBackend(): EtcdBackend
    {
        return new EtcdBackend(['--heartbeat-interval=50', '--election-timeout=500', '--unsafe-no-fsync'], 3);
    }

    /** @return array<string, array{bool, string}> */
    public static function losses(): array
    {
        return [
            'the leader crashes' => [true, 'crash'],
            'the leader freezes' => [true, 'freeze'],
            'a follower crashes' => [false, 'crash'],
            'a follower freezes' => [false, 'freeze'],
        ];
    }

    /** @dataProvider losses */
    public function testAHoldItsRenewalsAndItsQueueSurviveWhen(bool $isLeader, string $fate): void
    {
        $victim = $this->member($isLeader);
        $others = array_filter($this->store()->members, fn (EtcdServer $member) => $member !== $victim);
        // Until the loss, every address leads to the victim.
        $this->network()->retarget($victim->port);
        $lock = $this->faultyLock(self::LEASE);
        $lock->acquire();
        $waiters = [$this->waiter($lock), $this->waiter($lock)];
        Clock::waitUntil(fn () => $this->network()->connections() >= 4, 'the first renewal');
        array_map(fn ($proxy, $member) => $proxy->retarget($member->port), $this->store()->proxies(), [
            $victim,
            ...$others,
        ]);

        $victim->$fate();

        self::assertIsRenewed($lock);
        self::assertFalse($this->elsewhere($this->lock(dsn: EtcdBackend::dsnOf($others))->tryAcquire(...)));
        [$fence, $released] = [$lock->fence(), Clock::now()];
        $lock->release();
        $grants = [$waiters[0]->result(), $waiters[1]->result()];
        self::assertGreaterThan($released, min(array_column($grants, 'at')));
        self::assertGreaterThan($fence, min(array_column($grants, 'fence')));
    }

    /**
     * @testWith ["crash"]
     *           ["freeze"]
     */
    public function testContendersNeitherOverlapNorFailWhileTheLeaderIsLostAndComesBack(string $fate): void
    {
        $locks = array_map(fn () => $this->lock(self::LEASE), range(1, 4));

        $this->assertExclusionThrough($locks, function () use ($fate): void {
            $leader = $this->member(true);
            $others = array_filter($this->store()->members, fn (EtcdServer $member) => $member !== $leader);
            $leader->$fate();
            Clock::waitUntil(fn () => array_filter($others, fn (EtcdServer $it) => $it->isLeader()) !== [], 'a leader');
            $this->store()->recover();
        });
    }

    public function testANewProcessPassesOverAFrozenMemberWithoutWaitingForIt(): void
    {
        ini_set('distlock.timeout', '20');
        $this->member(false)->freeze();

        // A process starts with the member that its ID picks.
        foreach (range(1, 6) as $ignored) {
            self::assertEndsWithin(0.5, fn () => $this->elsewhere(fn () => Grant::of($this->lock())));
        }
    }

    public function testWithoutAMajorityNothingIsGrantedAndAHoldEnds(): void
    {
        $lock = $this->lock(2.0);
        $lock->acquire();
        $leader = $this->member(true);

        array_map(fn (EtcdServer $member) => $member === $leader || $member->crash(), $this->store()->members);

        self::assertLostWithin(2.0, $lock);
        self::assertThrows(StoreException::class, $this->lock(key: 'another')->tryAcquire(...), $leader->address());
    }

    private function member(bool $isLeader): EtcdServer
    {
        $find = fn () => array_filter($this->store()->members, fn (EtcdServer $it) => $it->isLeader() === $isLeader);
        Clock::waitUntil(function () use ($find, &$found): bool {
            return ($found = $find()) !== [];
        }, 'a leader');

        return current($found);
    }
}
