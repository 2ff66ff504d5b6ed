<?php

declare(strict_types=1);

namespace DistLock\Tests\Sql;

use DistLock;
use DistLock\LockLostException;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\SqlServer;
use DistLock\Tests\Harness\Channel;
use DistLock\Tests\Harness\Fork;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\SharedStoreCase;
use PDO;
use PDOException;

/** What is particular to a lock table, on any database. The server allows 50 connections. */
abstract class TableCase extends SharedStoreCase
{
    protected const SETTINGS = ['max_connections' => '50'];
    protected const PASSWORD = 'p@ss/w:rd';

    /** Makes a user who may log in with PASSWORD, by the server's default method, and create nothing. */
    abstract protected function createUser(string $name): void;

    /** Makes the sessions that start from now on end after an idle second, or undoes that. */
    abstract protected function dropIdleSessions(bool $drops): void;

    /** Makes new sessions start with settings that would break a naive lock, or undoes that. */
    abstract protected function useAwkwardDefaults(bool $uses): void;

    /** The SQL for the text of a `name`. */
    abstract protected function nameAsText(): string;

    protected function server(): SqlServer
    {
        return $this->store()->server;
    }

    public function testTheStoredFormatDoesNotChange(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $lock->acquire();
        $fence = $lock->fence();
        $waiter = $this->waiter();
        $select = fn (string $table) => $this->server()->administer()->query(
            "SELECT $table.*, {$this->nameAsText()} AS name FROM $table WHERE name = 'distlock:$this->key'",
        )->fetch(PDO::FETCH_ASSOC);

        [$row, $entry] = [$select('distlock'), $select('distlock_waiters')];

        self::assertSame('name owner fence depth expires_at receipts withdrawn era', implode(' ', array_keys($row)));
        self::assertSame(["distlock:$this->key", $fence, 2], [$row['name'], $row['fence'], $row['depth']]);
        self::assertStringEndsWith(' ' . getmypid() . ' ' . gethostname(), $row['owner']);
        self::assertEqualsWithDelta(microtime(true), $fence / 1e6, self::LONG_LEASE);
        self::assertEqualsWithDelta($fence / 1e6 + self::LONG_LEASE, $row['expires_at'] / 1e6, 4.0);
        self::assertSame($row['expires_at'] - $row['expires_at'] % 600_000_000, $row['era']);
        self::assertSame(['name', 'waiter', 'arrived_at', 'expires_at'], array_keys($entry));
        self::assertMatchesRegularExpression('/^[0-9a-f]{16}$/', $entry['waiter']);

        $lock->release();
        self::assertHandsOver($lock, $waiter);
        $row = $select('distlock');
        self::assertSame(['', '', false], [$row['owner'], $row['withdrawn'], $select('distlock_waiters')]);
        self::assertMatchesRegularExpression('/^(\d{16}[0-9a-f]{16}){2}$/', $row['receipts']);
    }

    public function testProcessesThatAllFindTheTablesMissingAllGetTheLock(): void
    {
        $lock = $this->lock(dsn: $this->store()->dsn() . '?table=first-use');
        $workers = array_map(fn () => $this->fork(function (Channel $test) use ($lock): int {
            $test->receive();

            return Grant::of($lock)->fence;
        }), range(1, 8));

        array_map(fn (Fork $worker) => $worker->send(), $workers);

        self::assertCount(8, array_unique(array_map(fn (Fork $worker) => $worker->result(), $workers)));
    }

    public function testAUserWhoMayNotCreateIsGivenStatementsThatWorkWithTheDocumentedRights(): void
    {
        $this->createUser('limited');
        $this->server()->execute('CREATE TABLE other (id int)', 'GRANT SELECT ON other TO limited');
        $lock = $this->lock(dsn: $this->dsnOf('limited') . '?table=granted');

        $refusal = self::assertThrows(StoreException::class, $lock->acquire(...), 'cannot create the lock tables');

        $this->server()->execute(...array_filter(explode(';', explode('who may: ', $refusal->getMessage())[1])));
        foreach (['granted', 'granted_waiters'] as $table) {
            $this->server()->execute("GRANT SELECT, INSERT, UPDATE, DELETE ON $table TO limited");
        }
        $lock->acquire();
        $waiter = $this->fork(fn () => Grant::of($lock));
        self::assertWithin(1.0, fn () => $lock->inspect()['waiters'] === 1, 'the waiter to be listed');
        self::assertHandsOver($lock, $waiter);
    }

    public function testAWrongPasswordIsNamedButNotShown(): void
    {
        $lock = $this->lock(dsn: $this->server()->dsn(login: 'app:not-the-secret'));

        $denial = self::assertThrows(StoreException::class, $lock->acquire(...), 'password');

        self::assertStringContainsString("127.0.0.1:{$this->server()->port}", $denial->getMessage());
        self::assertStringNotContainsString('not-the-secret', $denial . print_r($lock, true));
    }

    public function testAMissingDatabaseIsNamed(): void
    {
        $lock = $this->lock(dsn: $this->store()->dsn() . 'ping');

        self::assertThrows(StoreException::class, $lock->acquire(...), 'shopping');
    }

    public function testPdosDsnLeadsToTheSameLockAsTheUrl(): void
    {
        $this->lock(dsn: $this->server()->pdoDsn())->acquire();

        self::assertTrue($this->lock()->isHeld());
        $this->assertTaken();
    }

    public function testTheLongestPrefixAndKeyFitAndStayData(): void
    {
        $dsn = $this->store()->dsn() . '?prefix=' . bin2hex(random_bytes(512));
        $start = str_pad("\\'); DROP TABLE distlock; -- \0\xbf'", 1023, random_bytes(1023));
        $isFree = fn (string $key) => $this->elsewhere(fn () => $this->lock(dsn: $dsn, key: $key)->tryAcquire(0.1));

        $this->lock(dsn: $dsn, key: "{$start}a")->acquire();

        self::assertSame([false, true], [$isFree("{$start}a"), $isFree("{$start}b")]);
    }

    public function testTheServersDefaultsForSessionsChangeNothing(): void
    {
        $this->useAwkwardDefaults(true);
        try {
            $this->assertExclusionThrough(array_fill(0, 4, $this->lock(key: "$this->key\\'")), fn () => null);
            $this->holder();
        } finally {
            $this->useAwkwardDefaults(false);
        }
        $this->assertTaken();
    }

    public function testAHoldSurvivesTheServerDroppingItsIdleConnections(): void
    {
        $this->dropIdleSessions(true);
        try {
            // Its renewals are more than a second apart.
            $holder = $this->holder($this->lock(4.0));
            Clock::sleep(4.5);
        } finally {
            $this->dropIdleSessions(false);
        }

        $this->assertTaken();
        $holder->finish();
        $this->assertFree();
    }

    public function testAHoldSurvivesARestartOfTheServer(): void
    {
        $lock = $this->lock(60.0);
        $lock->acquire();

        $this->server()->restart();

        $this->assertTaken();
        $lock->release();
        $this->assertFree();
    }

    public function testARepeatedReleaseIsNoLossHoweverManyOthersFollowedTheFirstCopy(): void
    {
        $holder = $this->holder($this->lock(dsn: $this->store()->faultyDsn() . '&timeout=6'));
        $this->network()->dropReplyTo($this->key);

        $holder->send();
        array_map(fn () => Grant::of($this->lock()), range(1, 20));

        self::assertGreaterThan(0, $holder->result()->fence);
    }

    public function testARepeatedReleaseStillReportsAGrantThatAFailoverLost(): void
    {
        array_map(fn () => Grant::of($this->lock()), range(1, 20));
        $lock = $this->faultyLock();
        $lock->acquire();
        $this->server()->execute("UPDATE distlock SET owner = '' WHERE name = 'distlock:$this->key'");
        $this->elsewhere(fn () => Grant::of($this->lock()));

        $this->network()->cutExisting();

        self::assertThrows(LockLostException::class, $lock->release(...));
    }

    public function testAReadOnlyServerNeitherGrantsNorSaysBusy(): void
    {
        $this->beImpatient();
        $this->holder();
        $free = $this->lock(key: "$this->key-free");
        Grant::of($free);
        $this->server()->setReadOnly(true);
        try {
            foreach ([$free->tryAcquire(...), $this->lock()->tryAcquire(...), $this->lock()->inspect(...)] as $call) {
                self::assertThrows(StoreException::class, $call, 'read-only');
            }
        } finally {
            $this->server()->setReadOnly(false);
        }
    }

    public function testAClientLeavesADemotedPrimaryForTheServerThatItsAddressNowLeadsTo(): void
    {
        $lock = $this->warmFaultyLock();
        $promoted = static::startBackend();
        $this->network()->retarget($promoted->server->port);
        $this->server()->setReadOnly(true);
        try {
            $lock->synchronized(fn () => self::assertSame(["distlock:$this->key"], $promoted->storedNames()));
        } finally {
            $this->server()->setReadOnly(false);
            $this->network()->retarget($this->server()->port);
            $promoted->shutDown();
        }
    }

    public function testLockingAndSweepingAtOnceNeitherFailNorOverlap(): void
    {
        $locks = array_fill(0, 8, $this->lock());
        $prune = function (): void {
            // Harsher than the sweep: it deletes rows the moment they are free.
            for ($database = $this->server()->administer(), $round = 0; $round < 300; $round++) {
                try {
                    $database->exec("DELETE FROM distlock WHERE era > 0 AND owner = '' AND name LIKE '%churn%'");
                } catch (PDOException $error) {
                    self::assertStringContainsStringIgnoringCase('deadlock', $error->getMessage());
                }
                usleep(1000);
            }
        };
        $churn = fn () => array_map(fn (int $turn) => Grant::of($this->lock(key: 'churn' . $turn % 4)), range(1, 150));

        $this->assertExclusionThrough($locks, function () use ($prune, $churn): void {
            $workers = array_map($this->fork(...), [$prune, $churn, $churn, $churn]);
            array_map(fn (Fork $worker) => $worker->result(), $workers);
        });
    }

    public function testAHundredWaitersLeaveRoomForTheHoldersRenewalsAndAreAllServed(): void
    {
        $lock = $this->lock(3.0, 60.0, $this->store()->dsn() . '?timeout=10&sslmode=disable');
        $waiters = array_map(fn () => $this->fork(function (Channel $test) use ($lock): void {
            $test->receive();
            $test->send(Grant::of($lock)->fence);
            // As a worker does, it lives on with whatever connections it has kept.
            $test->receive();
        }), range(1, 100));
        // In a new process, whose watchdog has yet to connect.
        $holder = $this->holder($lock);

        array_map(fn (Fork $waiter) => $waiter->send(), $waiters);
        // Lapsed entries count: on a loaded machine, some are always late.
        $listed = "SELECT COUNT(*) FROM distlock_waiters WHERE name = 'distlock:$this->key'";
        self::waitOnAFullServer(fn () => $this->server()->number($listed) === 100, 'the waiters to be listed');
        Clock::sleep(3.0);

        // Eight waiters with two each, and the holder's and this process's own.
        self::waitOnAFullServer(fn () => $this->server()->connections() <= 24, 'most waiters to be disconnected');
        $fences = [$holder->finish()->fence, ...array_map(fn (Fork $waiter) => $waiter->receive(), $waiters)];
        self::assertCount(101, array_unique($fences));
        self::waitOnAFullServer(fn () => $this->server()->connections() <= 30, 'idle workers to leave room');
    }

    public function testAFullServerIsAnErrorOnlyOnceTheWaitIsOver(): void
    {
        $this->beImpatient();
        $hog = $this->fork(function (Channel $test): void {
            try {
                while (true) {
                    $connections[] = new PDO($this->server()->pdoDsn());
                }
            } catch (PDOException) {
                $test->send();
                $test->receive();
            }
        });
        $hog->receive();
        $waiter = $this->fork(fn () => Grant::of($this->lock()));

        $attempt = fn () => $this->lock()->tryAcquire(3 * self::TIMEOUT);
        $this->elsewhere(fn () => self::assertThrows(StoreException::class, $attempt, 'connection')->getMessage());
        $hog->kill();

        self::assertGreaterThan(0, $waiter->result()->fence);
    }

    public function testAProcessThatKeepsComingBackDoesNotStarveAWaiter(): void
    {
        $lock = $this->lock();
        $turns = function (Channel $test) use ($lock): array {
            $test->receive();

            return array_map(fn () => $lock->synchronized(fn () => [usleep(2000), $lock->fence()][1]), range(1, 100));
        };
        $workers = [$this->fork($turns), $this->fork($turns), $this->fork($turns)];

        array_map(fn (Fork $worker) => $worker->send(), $workers);

        $served = [];
        foreach ($workers as $number => $worker) {
            $served += array_fill_keys($worker->result(), $number);
        }
        ksort($served);
        $changes = count(array_diff_assoc(array_slice(array_values($served), 1), array_values($served)));
        self::assertGreaterThan(100, $changes, 'The key should change hands most of the time');
    }

    public function testAWaiterBacksOff(): void
    {
        $this->holder();
        $this->waiter($this->faultyLock());
        Clock::sleep(0.5);
        $this->network()->countRequestsWith('');
        $start = Clock::now();

        Clock::sleep(1.0);

        self::assertLessThan(45 * (Clock::now() - $start), $this->network()->requests());
    }

    public function testAFreeKeyCostsTwoRequests(): void
    {
        $lock = $this->warmFaultyLock();
        $this->network()->countRequestsWith($this->key);

        array_map(fn () => Grant::of($lock), range(1, 10));

        self::assertSame(20, $this->network()->requests());
    }

    public function testFencesRiseFromOneThatIsAheadOfTheClock(): void
    {
        $ahead = Grant::of($this->lock())->fence + 3_600_000_000;
        $this->server()->execute("UPDATE distlock SET fence = $ahead WHERE name = 'distlock:$this->key'");

        self::assertSame($ahead + 1, Grant::of($this->lock())->fence);
    }

    protected function dsnOf(string $user): string
    {
        return $this->server()->dsn(login: "$user:" . rawurlencode(self::PASSWORD));
    }

    /** Checks that the DSN leads to the same lock as the backend's own. */
    protected function assertLocksThrough(string $dsn): void
    {
        $holder = $this->holder(new DistLock($this->key, dsn: $dsn));
        $this->assertTaken();
        $holder->finish();
    }

    /** Asks seldom, and puts up with a server that has no connection for the test. */
    private static function waitOnAFullServer(callable $condition, string $what): void
    {
        Clock::waitUntil(function () use ($condition): bool {
            usleep(100_000);
            try {
                return $condition();
            } catch (PDOException $error) {
                return stripos($error->getMessage(), 'too many') === false ? throw $error : false;
            }
        }, $what, 30.0);
    }
}
