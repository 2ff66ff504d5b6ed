<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\Fpm;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\RedisCase;

/** A server that is known to be down fails calls at once, and is used again as soon as it is back. */
final class CircuitBreakerTest extends RedisCase
{
    protected function setUp(): void
    {
        parent::setUp();
        $this->beImpatient();
    }

    public function testAfterOneTimeoutCallsFailAtOnceAndNameTheServer(): void
    {
        $this->trip();
        $acquire = $this->lock(wait: INF, key: 'other')->acquire(...);

        // With a timeout each, these would take 40 s.
        $errors = self::assertEndsWithin(0, fn () => array_map(
            fn () => self::assertThrows(StoreException::class, $acquire, self::BREAKER_OPEN),
            range(1, 100),
        ));

        self::assertStringContainsString($this->redis->address(), $errors[0]->getMessage());
    }

    public function testServiceResumesWithinASecondOfTheServersReturnEvenAfterALongOutage(): void
    {
        $this->trip();
        Clock::sleep(3.0);

        $this->redis->resume();

        self::assertWithin(1.0, fn () => self::isServed($this->lock()), 'service to resume');
    }

    public function testServiceResumesWhenTheProbesOwnConnectionStaysSilent(): void
    {
        ini_set('distlock.timeout', '2');
        $lock = $this->warmFaultyLock();
        $this->network()->blackHoleAll();
        self::assertThrows(StoreException::class, $lock->tryAcquire(...));
        $connections = $this->network()->connections();
        Clock::waitUntil(fn () => $this->network()->connections() > $connections, 'a probe to connect');

        $this->network()->heal();

        self::assertWithin(0.5, fn () => self::isServed($lock), 'service to resume');
    }

    public function testTheFirstCallAfterAnOutageUsesNoConnectionThatWasOpenedDuringIt(): void
    {
        ini_set('distlock.timeout', '2');
        $lock = $this->warmFaultyLock();
        $this->network()->blackHoleAll();
        self::assertThrows(StoreException::class, $lock->tryAcquire(...));
        $this->network()->heal();

        // On a silent connection it would wait for half of the timeout, and only then send a copy.
        Clock::waitUntil(function () use ($lock, &$took): bool {
            $start = Clock::now();
            $isServed = self::isServed($lock);
            $took = Clock::now() - $start;

            return $isServed;
        }, 'service to resume');

        self::assertLessThan(1.0, $took);
    }

    public function testTheBreakerOutlivesTheProcessThatOpenedItButNotTheOutage(): void
    {
        $lock = $this->lock();
        $this->redis->freeze();
        $this->elsewhere($this->timeOut(...));

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), self::BREAKER_OPEN);

        $this->redis->resume();
        self::assertWithin(1.0, fn () => self::isServed($lock), 'service to resume');
    }

    /** @group fpm */
    public function testOneWorkersTimeoutSparesTheRestOfAnFpmPool(): void
    {
        $ini = ['distlock.dsn' => $this->redis->dsn(), 'distlock.timeout' => (string) self::TIMEOUT];
        $fpm = new Fpm($ini, workers: 3);
        $attempt = fn () => json_decode($fpm->request(self::fixture('attempt')), true);
        $this->redis->freeze();
        self::assertStringNotContainsString(self::BREAKER_OPEN, $attempt()['outcome']);

        $outcomes = [];
        Clock::waitUntil(function () use ($attempt, &$outcomes): bool {
            ['pid' => $worker, 'outcome' => $outcomes[$worker]] = $attempt();
            self::assertStringContainsString(self::BREAKER_OPEN, $outcomes[$worker]);

            return count($outcomes) === 3;
        }, 'each worker to take a request');

        $this->redis->resume();
        self::assertWithin(1.0, fn () => $attempt()['outcome'] === 'served', 'service to resume');
        $fpm->stop();
    }

    public function testReleasesDoNotWaitWhileItIsOpenAndAreSentLater(): void
    {
        $locks = array_map(fn (int $number) => $this->lock(key: "$this->key-$number"), range(1, 10));
        array_map(fn (DistLock $lock) => $lock->acquire(), $locks);
        $this->trip();

        self::assertEndsWithin(0, fn () => array_map(fn (DistLock $lock) => $lock->release(), $locks));

        $this->redis->resume();
        self::assertWithin(1.0, fn () => $this->redis->items('KEYS', '*:lock:*') === [], 'the releases');
    }

    public function testRenewalsAreStillSentWhileItIsOpen(): void
    {
        $lock = $this->warmFaultyLock(3.0);
        $lock->acquire();
        $this->network()->blackHoleAll();
        $other = $this->lock(dsn: $this->store()->faultyDsn(), key: 'other');
        self::assertFalse(self::isServed($other));
        $this->network()->countRequestsWith($this->key);

        self::assertWithin(1.0, fn () => $this->network()->requests() > 0, 'a renewal');

        self::assertThrows(StoreException::class, $other->tryAcquire(...), self::BREAKER_OPEN);
        $this->network()->heal();
        self::assertIsRenewed($lock);
    }

    public function testProbingASilentServerDelaysNeitherCallsNorRenewalsOnAnother(): void
    {
        ini_set('distlock.timeout', '1');
        $healthy = RedisServer::start();
        $lock = $this->lock($this->lease, dsn: $healthy->dsn());
        $this->trip();

        $lock->synchronized(fn () => Clock::sleep(3 * $this->lease));

        self::assertThrows(StoreException::class, $this->lock()->tryAcquire(...), self::BREAKER_OPEN);
    }

    public function testARefusalIsNoOutage(): void
    {
        $this->redis->call('CONFIG', 'SET', 'maxmemory', 1);
        $lock = $this->faultyLock();
        $this->network()->delayReplies(0.01);
        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'OOM');

        $this->redis->call('CONFIG', 'SET', 'maxmemory', 0);

        self::assertTrue($lock->tryAcquire());
    }

    private function trip(): void
    {
        $this->redis->freeze();
        $this->timeOut();
    }

    private function timeOut(): void
    {
        $error = self::assertThrows(StoreException::class, $this->lock(key: 'first')->tryAcquire(...));
        self::assertStringNotContainsString(self::BREAKER_OPEN, $error->getMessage());
    }
}
