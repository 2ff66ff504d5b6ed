<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\RedisCluster;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\ClusterBackend;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\PrivateStoreCase;
use DistLock\Tests\Harness\SlotMigration;

/**
 * Holds, renewals and waits carry on while a lock's slot moves to another primary.
 *
 * @method ClusterBackend store()
 */
final class SlotMigrationTest extends PrivateStoreCase
{
    protected function startBackend(): Backend
    {
        return new ClusterBackend(RedisCluster::start());
    }

    public function testAHoldAndAWaiterFollowASlotThatHasMoved(): void
    {
        $lock = $this->lock(2 * $this->lease);
        $lock->acquire();
        $fence = $lock->fence();
        $waiter = $this->waiter();
        $migration = $this->migrate();

        $migration->finish();

        self::assertIsRenewed($lock);
        self::assertTrue(ClusterBackend::isLockedOn($migration->target, $this->key));
        self::assertGreaterThan($fence, self::assertHandsOver($lock, $waiter, 1.0)->fence);
    }

    public function testRenewalsWorkAtEachStageEvenIfTheTargetLacksTheScript(): void
    {
        $lock = $this->lock($this->lease);
        $lock->acquire();

        $migration = $this->migrate();
        self::assertIsRenewed($lock);
        $migration->moveKeys();
        self::assertIsRenewed($lock);
        $migration->target->call('SCRIPT', 'FLUSH');
        self::assertIsRenewed($lock);
        $migration->finish();
        self::assertIsRenewed($lock);

        self::assertNotNull($migration->source->info('errorstat_ASK'));
        $lock->release();
        $this->assertFree();
    }

    public function testAnAcquireIsRetriedUntilTheSlotHasMoved(): void
    {
        $fence = Grant::of($this->lock())->fence;
        $migration = $this->migrate();
        $client = $this->fork(fn () => Grant::of($this->lock(wait: 0)));
        $this->awaitTryAgain();

        $migration->finish();

        self::assertGreaterThan($fence, $client->result()->fence);
    }

    public function testAReleaseIsRetriedUntilTheSlotHasMovedAndIsNoLoss(): void
    {
        $holder = $this->holder();
        $migration = $this->migrate();
        $migration->moveKeys(':lock:');
        $holder->send();
        $this->awaitTryAgain();

        $migration->finish();

        $holder->result();
        $this->assertFree();
    }

    public function testAHeldKeyThatHasMovedAheadOfItsSlotIsNotTakenForFree(): void
    {
        $this->beImpatient();
        $this->holder();
        $migration = $this->migrate();
        $migration->moveKeys(':lock:');

        self::assertThrows(StoreException::class, $this->lock()->tryAcquire(...), 'TRYAGAIN');

        $migration->finish();
        $this->awaitService();
        $this->assertTaken();
    }

    /** Often, since a wake-up has to cross a move within moments of its waiter's last request. */
    public function testContendersNeitherOverlapNorFailWhileTheSlotMovesAbout(): void
    {
        $this->captureLog();

        $this->assertExclusionThrough(array_map(fn () => $this->lock(), range(1, 4)), function (): void {
            foreach (range(1, 40) as $round) {
                $migration = $this->migrate();
                $this->awaitTryAgain();
                $migration->finish();
                Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) > 1, 'the contenders to follow');
            }
        });

        // The slot is seldom at rest, so a release may run out of retries. None may fail midway.
        self::assertSame([], preg_grep('/TRYAGAIN|MOVED|ASK/', $this->log(), PREG_GREP_INVERT));
    }

    private function migrate(): SlotMigration
    {
        $this->store()->callEach('CONFIG', 'RESETSTAT');

        return new SlotMigration($this->store(), $this->key);
    }

    private function awaitTryAgain(): void
    {
        $refused = fn (RedisServer $node) => $node->info('errorstat_TRYAGAIN') !== null;
        Clock::waitUntil(fn () => array_filter($this->store()->servers, $refused) !== [], 'a TRYAGAIN');
    }
}
