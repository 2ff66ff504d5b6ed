<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\Lease;
use DistLock\LockLostException;
use DistLock\Support\Clock;
use DistLock\Support\EtcdServer;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Tests\Harness\Grant;

/** How holds and places hang on etcd's leases, and what they cost. */
final class LeasesTest extends EtcdCase
{
    public function testAFreeKeyCostsTwoTransactionsAndNoNewLease(): void
    {
        Grant::of($this->lock());
        $before = $this->server()->callsOf('Txn');

        foreach (range(1, 50) as $number) {
            Grant::of($this->lock(key: "$this->key-$number"));
        }

        self::assertSame(100, $this->server()->callsOf('Txn') - $before);
        self::assertSame(1, $this->server()->callsOf('LeaseGrant|LeaseRevoke|LeaseTimeToLive|Watch'));
    }

    public function testALeaseThatHasLainIdleIsKeptAliveInTheSameRoundTripAsTheGrant(): void
    {
        $lock = $this->warmFaultyLock();
        Clock::sleep(1.5);
        $this->network()->countRequestsWith($this->key);

        $lock->acquire();

        self::assertSame(1, $this->network()->requests());
        self::assertGreaterThan(self::LONG_LEASE - 1.5, $lock->remaining());
        self::assertSame(1, $this->server()->callsOf('LeaseGrant'));
    }

    public function testASpareLeaseThatWasRevokedIsReplacedUnseen(): void
    {
        Grant::of($this->lock());
        array_map($this->revoke(...), $this->store()->leases());

        self::assertTrue($this->lock()->tryAcquire());

        $this->assertTaken();
    }

    /**
     * @testWith [2, 2]
     *           [3600, 10]
     */
    public function testAProcessKilledWhileItTakesALeaseBlocksTheKeyOnlyBriefly(int $ttl, int $longest): void
    {
        ini_set('distlock.timeout', '10');
        $this->network()->dropReplyTo($this->key);
        $bidder = $this->fork(fn () => (new Lease($this->key, $ttl, dsn: $this->store()->faultyDsn()))->tryAcquire());
        Clock::waitUntil(fn () => $this->store()->entries($this->key) !== [], 'its entry');
        $bidder->kill();

        self::assertLessThanOrEqual($longest, $this->lock()->inspect()['holders'][0]['remaining']);
    }

    public function testAWaiterWhoseLeaseIsRevokedQueuesAgainAndRunsOnlyWithAnEntry(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $section = fn () => array_column($this->store()->entries($this->key), 'create_revision');
        $waiter = $this->queued(fn () => $this->lock()->synchronized(fn ($own) => [$own->fence(), $section()]));
        $place = $this->store()->entries($this->key)[1];

        $this->revoke($place['lease']);

        self::assertWithin(0.0, fn () => $this->store()->waiterCount($this->key) === 1, 'it to queue again');
        self::assertTrue($waiter->isRunning());
        $lock->release();
        [$fence, $entries] = $waiter->result();
        self::assertSame([$fence], $entries);
        self::assertGreaterThan($place['create_revision'], $fence);
    }

    public function testAWaiterThatFindsItsPredecessorAndItsOwnEntryGoneWaitsForTheNewHolder(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->waiter();
        $waiter->freeze();
        $this->revoke($this->store()->entries($this->key)[1]['lease']);
        $lock->release();
        $lock->acquire();

        $waiter->resume();

        Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) === 1, 'it to queue again');
        self::assertHandsOver($lock, $waiter);
    }

    public function testAWaiterIsWokenByItsWatchAndDoesNotPoll(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->waiter();
        $before = $this->server()->callsOf('Txn');
        $start = Clock::now();
        $place = $this->store()->entries($this->key)[1];
        $this->store()->call('kv/compaction', ['revision' => $place['create_revision']]);
        Clock::sleep(1.5);

        // Each second, one looks at the queue and one follows the new watch.
        self::assertLessThan(2 * (Clock::now() - $start) + 4, $this->server()->callsOf('Txn') - $before);
        self::assertHandsOver($lock, $waiter);
        self::assertGreaterThan(0, $this->server()->metric('etcd_debugging_mvcc_events_total'));
    }

    public function testRevokingAHoldersLeaseIsTheLossOfThatHoldAlone(): void
    {
        [$lock, $other] = [$this->lock($this->lease), $this->lock($this->lease, key: "$this->key-other")];
        $lock->acquire();
        $other->acquire();

        $this->revoke($this->store()->entries($this->key)[0]['lease']);

        self::assertLostWithin($this->lease / 3, $lock);
        self::assertIsRenewed($other);
    }

    public function testAnAcquireThatArrivesAfterAForcedReleaseDoesNotHideTheLoss(): void
    {
        $lock = $this->warmFaultyLock();
        $this->network()->holdBackRequest($this->key, cut: true);
        $lock->acquire();
        $this->elsewhere($this->lock()->forceRelease(...));
        $this->network()->deliverHeldBack();
        Clock::waitUntil(fn () => $this->traces() !== [], 'the late request to make an entry');

        self::assertThrows(LockLostException::class, $lock->release(...));

        $this->assertFreeSoon();
    }

    public function testAfterAnExtensionHasRunOutAKilledHolderCostsOnlyItsUsualLease(): void
    {
        $holder = $this->fork(function ($test): void {
            $lock = $this->lock($this->lease);
            $lock->acquire();
            $lock->extend(2.0);
            $test->send();
            $test->receive();
        });
        $holder->receive();
        $ttl = fn () => $this->store()->call('lease/timetolive', [
            'ID' => $this->store()->entries($this->key)[0]['lease'],
        ])['grantedTTL'] ?? null;

        self::assertSame('2', $ttl());
        self::assertWithin(2.0, fn () => $ttl() === '1', 'the hold to return to its usual lease');
    }

    public function testAFixedLeaseShorterThanEtcdsShortestEndsOnTimeAndItsEntryIsDeleted(): void
    {
        // The shortest lease is one and a half election timeouts.
        $slow = new EtcdBackend(['--election-timeout=4000', '--heartbeat-interval=10', '--unsafe-no-fsync']);
        $lock = $this->lock(0.5, dsn: $slow->dsn(), renew: false);
        $lock->acquire();
        [$entry] = $slow->entries($this->key);

        self::assertLessThanOrEqual(0.5, $lock->remaining());
        self::assertWithin(0.5, fn () => $slow->entries($this->key) === [], 'the entry to be deleted');
        self::assertFalse($lock->isHeld());
        self::assertSame([$entry['lease']], $slow->leases());
        $slow->shutDown();
    }

    public function testAHoldAndTheFencesSurviveARestart(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $fence = $lock->fence();

        EtcdServer::restart([$this->server()]);

        $lock->extend(self::LONG_LEASE);
        $this->assertTaken();
        $lock->release();
        self::assertGreaterThan($fence, Grant::of($lock)->fence);
    }

    private function revoke(int $lease): void
    {
        $this->store()->call('lease/revoke', ['ID' => $lease]);
    }
}
