<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\RedisCase;

/** A primary that becomes a replica while clients are connected to it. */
final class DemotionTest extends RedisCase
{
    private RedisServer $successor;

    protected function setUp(): void
    {
        parent::setUp();
        $this->successor = RedisServer::start();
    }

    protected function tearDown(): void
    {
        parent::tearDown();
        $this->successor->stop();
    }

    public function testAReplicaGivesAnErrorForFreeAndHeldKeysAlike(): void
    {
        $this->beImpatient();
        $this->holder($this->lock(dsn: $this->successor->dsn()));
        $this->redis->follow($this->successor);

        self::assertThrows(StoreException::class, $this->lock(key: 'free')->tryAcquire(...), 'READONLY');
        self::assertThrows(StoreException::class, $this->lock()->tryAcquire(...), 'READONLY');
    }

    public function testAnAcquireFollowsTheAddressToTheNewPrimary(): void
    {
        $lock = $this->warmFaultyLock();

        $this->failOver();

        self::assertTrue($lock->tryAcquire());
        self::assertTrue($this->successorHasTheLock());
    }

    public function testRenewalAndReleaseFollowTheAddressToTheNewPrimary(): void
    {
        $lease = 2 * $this->lease;
        $lock = $this->faultyLock($lease);
        $lock->acquire();
        Clock::waitUntil(fn () => $this->network()->connections() > 1, 'the watchdog to connect');
        $this->successor->follow($this->redis);

        $this->failOver();
        Clock::sleep(1.3 * $lease);

        self::assertTrue($this->successorHasTheLock());
        $lock->release();
        self::assertFalse($this->successorHasTheLock());
    }

    private function failOver(): void
    {
        $this->successor->call('REPLICAOF', 'NO', 'ONE');
        $this->network()->retarget($this->successor->port);
        $this->redis->call('REPLICAOF', '127.0.0.1', $this->successor->port);
    }

    private function successorHasTheLock(): bool
    {
        return $this->successor->call('KEYS', "*:lock:$this->key") !== [];
    }
}
