<?php

declare(strict_types=1);

namespace DistLock\Tests\ZooKeeper;

use Closure;
use DistLock;
use DistLock\LockLostException;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\ZooKeeperClient;
use DistLock\Support\ZooKeeperServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Channel;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\SharedStoreCase;
use DistLock\Tests\Harness\ZooKeeperBackend;
use DistLock\TimeoutException;

/**
 * What is stored, in which sessions, and what clears it away.
 *
 * @method ZooKeeperBackend store()
 */
final class NodesTest extends SharedStoreCase
{
    private const LONGEST_SESSION = 25;

    public function testTheStoredFormatDoesNotChange(): void
    {
        $lock = $this->lock(dsn: $this->store()->dsn() . '/apps/shop', key: "order/7 \xff");
        $lock->acquire();
        [$path] = $this->ask(fn (ZooKeeperClient $client) => $client->descendants('/apps'));
        $node = fn () => $this->ask(fn (ZooKeeperClient $client) => $client->get($path));

        $token = '[0-9a-f]{32}:\d+:\d+%20' . getmypid() . '%20' . preg_quote(gethostname());
        self::assertMatchesRegularExpression("~^/apps/shop/distlock:/order%2F7%20%FF/$token-0000000000$~D", $path);
        self::assertSame(['data' => '', 'czxid' => $lock->fence()], $node());
        $lock->acquire();
        self::assertSame('2', $node()['data']);

        DistLock::reset();
        $left = $this->ask(fn (ZooKeeperClient $client) => $client->descendants('/apps'));
        self::assertSame(['/apps/shop/distlock:', '/apps/shop'], $left);
    }

    public function testNamesThatZooKeeperRefusesOrOwnsAreKeysAndPrefixesLikeAnyOther(): void
    {
        $names = ['.', '..', '.%', '/', '//', 'zookeeper', 'quota', "\u{1f512}", "\u{e000}", str_repeat("\0", 1024)];
        $locks = array_map(fn (string $key) => $this->lock(key: $key), $names);
        foreach (['', '.', 'zookeeper'] as $prefix) {
            $locks[] = $this->lock(dsn: $this->store()->dsn() . "?prefix=$prefix", key: 'quota');
        }
        $attempt = fn () => array_map(fn (DistLock $lock) => $lock->tryAcquire(), $locks);

        self::assertSame(array_fill(0, count($locks), true), $attempt());
        self::assertSame(array_fill(0, count($locks), false), $this->elsewhere($attempt));
    }

    public function testAFreeKeyTakesTwoRequests(): void
    {
        $this->warmFaultyLock();
        $this->network()->countRequestsWith('distlock:');

        Grant::of($this->lock(dsn: $this->store()->faultyDsn(), key: "$this->key-new"));

        self::assertSame(2, $this->network()->requests());
    }

    public function testEachWaiterWatchesOnlyTheNodeBeforeIt(): void
    {
        $this->holder();
        array_map(fn () => $this->waiter(), range(1, 3));
        $ahead = array_fill_keys(array_slice($this->store()->queue($this->key), 0, 3), 1);

        $watchers = function (): array {
            preg_match_all("~^(/.*$this->key.*)\n((?:\t.*\n)+)~m", $this->server()->report('wchp'), $found);

            return array_combine($found[1], array_map(fn (string $lines) => substr_count($lines, "\n"), $found[2]));
        };

        self::assertWithin(1.0, fn () => $watchers() == $ahead, 'one watch on each node but the last');
    }

    /**
     * @testWith [true]
     *           [false]
     */
    public function testAWaiterWhoseCreateIsAnsweredInVainDoesNotWaitBehindItself(bool $cut): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->fork(fn (Channel $test) => Grant::of($this->lock(dsn: $test->receive())));
        // Only the request that joins a queue starts so: a create, then the length of its path.
        $token = str_repeat('0', 32) . ":1:1%20$waiter->pid%20" . gethostname();
        $length = strlen(ZooKeeperBackend::BASE . "/$this->key/$token-");
        $this->network()->dropReplyTo(pack('NN', 15, $length), $cut);
        $waiter->send($this->store()->faultyDsn());

        $sequences = fn () => array_map(fn ($path) => (int) substr($path, -10), $this->store()->queue($this->key));
        Clock::waitUntil(fn () => $sequences() === [0, 2], 'its first node to be replaced');
        self::assertHandsOver($lock, $waiter);
        self::assertSame([], $this->traces());
    }

    public function testAnEndedHoldIsDeletedAfterAnOutageLongerThanItsLeaseThoughItsSessionLives(): void
    {
        $this->beImpatient();
        $lock = $this->lock(3 * $this->lease);
        $lock->acquire();
        $this->store()->crash();
        $lock->release();
        Clock::sleep(3 * $this->lease + self::TIMEOUT);

        $this->store()->revive();
        $this->awaitService();
        $this->lock(3 * $this->lease, key: 'keeps-the-session')->acquire();

        $this->assertFreeSoon();
    }

    public function testAHoldSurvivesARestartOfTheServerWithItsData(): void
    {
        $lock = $this->lock(3 * self::LONG_LEASE);
        $lock->acquire();

        $this->store()->crash();
        $this->store()->revive();

        $lock->extend(self::LONG_LEASE);
        $this->assertTaken();
        $lock->release();
        $this->assertFree();
    }

    public function testALeaseLongerThanTheServersLongestSessionIsNotBelieved(): void
    {
        $lock = $this->lock(600);
        $lock->acquire();

        self::assertLessThan(self::LONGEST_SESSION, $lock->remaining());
    }

    public function testManyLeasesShareFewConnections(): void
    {
        $isSocket = fn (string $file) => str_starts_with((string) @readlink($file), 'socket:');
        $sockets = fn () => count(array_filter(glob('/proc/self/fd/*'), $isSocket));
        $connectionsFor = fn (array $leases) => $this->elsewhere(function () use ($leases, $sockets): int {
            $before = $sockets();
            array_map(fn (float $lease) => $this->lock($lease)->synchronized(fn () => null), $leases);

            return $sockets() - $before;
        });

        self::assertSame(1, $connectionsFor(range(20, 60)), 'The server gives these the same timeout');
        self::assertLessThanOrEqual(4, $connectionsFor(range(4, 9, 0.25)));
    }

    public function testAWaiterWhoseNodeIsDeletedQueuesAgain(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->waiter();

        $this->ask(fn (ZooKeeperClient $client) => $client->delete($this->store()->queue($this->key)[1]));

        Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) === 1, 'the waiter to queue again');
        self::assertHandsOver($lock, $waiter);
    }

    public function testAWaiterThatIsStuckInASignalHandlerLosesItsPlace(): void
    {
        $this->holder();
        $waiter = $this->queued(function (Channel $test): void {
            pcntl_async_signals(true);
            pcntl_signal(SIGUSR1, fn () => $test->receive());
            $this->lock($this->lease)->acquire();
        });

        $waiter->signal(SIGUSR1);

        self::assertWithin($this->lease, fn () => $this->store()->waiterCount($this->key) === 0, 'its place to go');
    }

    public function testANodeThatMayNotBeDeletedGoesWithItsSession(): void
    {
        $lock = $this->lock($this->lease);
        $lock->acquire();
        $this->ask(fn (ZooKeeperClient $client) => $client->permit(ZooKeeperBackend::BASE . "/$this->key", 1));

        $lock->release();

        $isEmpty = function (): bool {
            Grant::of($this->lock($this->lease, key: 'keeps-a-session-busy'));

            return $this->store()->queue($this->key) === [];
        };
        self::assertWithin(3.0, $isEmpty, 'the session to expire');
    }

    public function testAnOffsetOnThePrefixsNodeRaisesTheFenceOfHoldersAndWaiters(): void
    {
        $lock = $this->lock(dsn: $this->store()->dsn() . '?prefix=raised');
        $set = fn (string $data) => $this->ask(fn (ZooKeeperClient $client) => $client->set('/raised', $data));
        Grant::of($lock);

        $set('5000000000');
        $holder = $this->holder($lock);
        $waiter = $this->fork(fn () => Grant::of($lock));
        Clock::waitUntil(fn () => $lock->inspect()['waiters'] === 1, 'the waiter to queue');
        $set('7000000000');

        self::assertRising([5_000_000_000, $holder->finish()->fence, 7_000_000_000, $waiter->result()->fence]);
        $set('many');
        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'no number');
    }

    public function testAQuorumsFenceIsWrittenBackAndOutlivesTheMemberThatRaisedIt(): void
    {
        $dsn = $this->store()->dsn();
        $ahead = $this->store()->faultyDsn() . '/ahead';
        Grant::of($this->lock(dsn: $ahead));
        $this->ask(fn (ZooKeeperClient $client) => $client->set('/ahead/distlock:', '5000000000'));
        $lock = $this->lock(dsn: "quorum($ahead $dsn/one $dsn/other)");
        // With one member taken, the one that is ahead must be part of the majority.
        $rival = $this->holder($this->lock(dsn: "$dsn/other"));
        Clock::waitUntil(fn () => $lock->tryAcquire(), 'two members to grant the key');
        $fence = $lock->fence();
        $lock->release();
        $rival->finish();

        $this->network()->cutAll();

        self::assertRising([5_000_000_000, $fence, Grant::of($lock)->fence, Grant::of($lock)->fence]);
    }

    public function testAnEnsembleThatAQuorumListsTwiceDoesNotVoteTwice(): void
    {
        $dsn = $this->store()->dsn();
        $lock = $this->lock(dsn: "quorum($dsn {$this->store()->faultyDsn()} $dsn/taken)");
        $this->holder($this->lock(dsn: "$dsn/taken"));

        self::assertThrows(TimeoutException::class, fn () => $lock->acquire(0.3));
    }

    public function testAHolderWhoseNodeIsDeletedReportsItEvenIfOthersWait(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->waiter();

        $this->ask(fn (ZooKeeperClient $client) => $client->delete($this->store()->queue($this->key)[0]));

        self::assertGreaterThan($lock->fence(), $waiter->result()->fence);
        self::assertThrows(LockLostException::class, $lock->release(...));
    }

    protected static function startBackend(): Backend
    {
        return new ZooKeeperBackend([ZooKeeperServer::start(['maxSessionTimeout' => 1000 * self::LONGEST_SESSION])]);
    }

    private function server(): ZooKeeperServer
    {
        return $this->store()->servers[0];
    }

    private function ask(Closure $work): mixed
    {
        return $this->store()->session($work);
    }
}
