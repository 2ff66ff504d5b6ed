<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\RedisCase;

/** A Redis that is shared with a cache. */
final class MemoryPressureTest extends RedisCase
{
    public function testAnEvictedLockIsReportedLostIsNotRecreatedAndTheFenceRises(): void
    {
        $lock = $this->lock(4 * $this->lease);
        $lock->acquire();
        $fence = $lock->fence();
        $this->redis->call('CONFIG', 'SET', 'maxmemory-policy', 'volatile-lru');

        $this->limitMemory(1);
        Clock::waitUntil(fn () => $this->traces() === [], 'the eviction');
        $this->limitMemory(0);

        self::assertLostWithin(4 * $this->lease / 3, $lock);
        self::assertSame([], $this->traces());
        self::assertGreaterThan($fence, Grant::of($lock)->fence);
    }

    public function testAFullServerRefusesNewHoldsWithItsReason(): void
    {
        $this->limitMemory(1);

        self::assertThrows(StoreException::class, $this->lock()->tryAcquire(...), 'OOM');

        self::assertSame([], $this->traces());
    }

    public function testAFullServerStillRenewsAndReleases(): void
    {
        $lock = $this->lock($this->lease);
        $lock->acquire();
        $lock->acquire();
        $this->limitMemory(1);

        Clock::sleep(1.3 * $this->lease);
        $lock->release();
        $lock->release();

        self::assertSame([], $this->traces());
    }

    public function testClearingTheCachesDatabaseLeavesLocksInAnotherAlone(): void
    {
        $lock = $this->lock($this->lease, dsn: $this->redis->dsn() . '/3');
        $lock->acquire();

        $this->redis->call('FLUSHDB');
        Clock::sleep(1.3 * $this->lease);

        self::assertFalse($this->elsewhere($lock->tryAcquire(...)));
        $this->assertFree();
        $lock->release();
    }

    private function limitMemory(int $bytes): void
    {
        $this->redis->call('CONFIG', 'SET', 'maxmemory', $bytes);
    }
}
