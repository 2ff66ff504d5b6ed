<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\RedisSentinel;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\PrivateStoreCase;
use DistLock\Tests\Harness\SentinelBackend;

/**
 * Under Sentinel two servers can both take writes as the primary. Only one of them may grant.
 *
 * @method SentinelBackend store()
 * @large
 */
final class SplitBrainTest extends PrivateStoreCase
{
    protected function startBackend(): Backend
    {
        return new SentinelBackend(RedisSentinel::start(replicas: 1, downAfter: 1.0));
    }

    public function testAClientThatMissedAForcedFailoverGetsNothingFromTheOldPrimary(): void
    {
        $this->beImpatient();
        $behind = $this->warmFaultyLock();
        array_map(fn (RedisServer $one) => $this->store()->proxyOf($one)->cutAll(), $this->store()->sentinels);
        [$old, $new] = $this->forceFailover();
        Clock::waitUntil(fn () => $this->store()->primaryOf($this->key) === $new, 'the Sentinel to switch');
        $this->holder($this->lock(dsn: SentinelBackend::dsnOf([$this->store()->sentinels[0]])));

        self::assertThrows(StoreException::class, $behind->tryAcquire(...), 'replicas');

        $this->network()->heal();
        self::assertWithin(1.0, fn () => self::isServed($behind), 'the client to catch up');
        self::assertFalse($behind->tryAcquire());
        self::assertSame('OK', $old->call('SET', 'still', 'writable'));
    }

    public function testARenewalThatReachesTheOldPrimaryDoesNotEndAHoldFromTheNewOne(): void
    {
        $proxy = $this->store()->proxyOf($this->store()->sentinels[0]);
        $dsn = "redis+sentinel://127.0.0.1:$proxy->port/" . RedisSentinel::NAME;
        // The watchdog learns of the old primary, and is not told of the new one.
        $earlier = $this->lock($this->lease, dsn: $dsn, key: 'earlier');
        $earlier->synchronized(fn () => self::assertIsRenewed($earlier));
        [$old, $new] = $this->forceFailover();
        Clock::waitUntil(fn () => $this->store()->primaryOf($this->key) === $new, 'the Sentinel to switch');
        $lock = $this->lock(4.0, dsn: $dsn);
        $lock->acquire();
        $proxy->cutAll();
        $this->store()->proxyOf($old)->countRequestsWith($this->key);

        Clock::waitUntil(fn () => $this->store()->proxyOf($old)->requests() > 0, 'a renewal on the old primary');
        $proxy->heal();

        self::assertIsRenewed($lock);
    }

    public function testTheOldPrimaryGrantsNothingInTheMomentAfterThePromotion(): void
    {
        $lock = $this->lock();
        $this->order();
        [$old, $new] = $this->store()->servers;
        // This keeps the client's knowledge as fresh as it can be, and wrong.
        Clock::waitUntil(fn () => self::isServed($lock) && $new->isPrimary(), 'the promotion');

        $lock->acquire();

        self::assertTrue(SentinelBackend::isLockedOn($new, $this->key));
        self::assertSame('OK', $old->call('SET', 'still', 'writable'));
    }

    public function testClientsOfDifferentSentinelsNeverOverlapThroughAForcedFailover(): void
    {
        $through = fn (RedisServer $sentinel) => $this->lock(8.0, INF, SentinelBackend::dsnOf([$sentinel]));

        $this->assertExclusionThrough(array_map($through, $this->store()->sentinels), $this->forceFailover(...));
    }

    public function testASentinelOnTheMinoritySideCannotWriteTheReplicaOff(): void
    {
        $this->beImpatient();
        $held = $this->lock(3.0, key: 'held');
        $held->acquire();
        [$near, $far, $farther] = $this->store()->sentinels;

        // For all that this side can tell, the other side has promoted the replica.
        array_map(fn (RedisServer $server) => $server->freeze(), [$far, $farther, $this->store()->servers[1]]);
        $view = fn () => json_encode(array_map(
            fn (string $kind) => $near->items('SENTINEL', $kind, RedisSentinel::NAME),
            ['REPLICAS', 'SENTINELS'],
        ));
        Clock::waitUntil(fn () => substr_count($view(), 's_down,') === 3, 'the Sentinel to miss the other side');

        self::assertFalse($this->elsewhere(fn () => self::isServed($this->lock())));
        self::assertLostWithin(2.0, $held);
    }

    public function testASentinelWithoutAQuorumIsPassedOverForOneThatHasIt(): void
    {
        $deposed = RedisServer::start();
        $monitor = 'sentinel monitor ' . RedisSentinel::NAME . " 127.0.0.1 $deposed->port 2";
        $alone = RedisServer::start(['--sentinel'], $monitor);

        $this->lock(dsn: SentinelBackend::dsnOf([$alone, ...$this->store()->sentinels]))->acquire();

        $this->assertTaken();
        self::assertSame([], $deposed->items('KEYS', '*'));
    }

    /** @return list<RedisServer> the old primary, which the Sentinels leave alone for ten seconds, and the new one */
    private function forceFailover(): array
    {
        $this->order();
        Clock::waitUntil(fn () => $this->store()->servers[1]->isPrimary(), 'the promotion');

        return $this->store()->servers;
    }

    private function order(): void
    {
        $this->store()->sentinels[0]->call('SENTINEL', 'FAILOVER', RedisSentinel::NAME);
    }
}
