<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\Loopback;
use DistLock\Support\RedisCluster;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\ClusterBackend;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\SharedStoreCase;
use ValueError;

/**
 * Finding a key's primary in a Cluster.
 *
 * @method ClusterBackend store()
 */
final class ClusterTest extends SharedStoreCase
{
    use DiscoveredPrimary;

    protected static function startBackend(): Backend
    {
        return new ClusterBackend(RedisCluster::start());
    }

    /** @return array<string, array{string, string}> */
    public static function braces(): array
    {
        return [
            'a tag in the key' => ['distlock:', '{a}:b'],
            'empty braces in the key' => ['distlock:', 'a{}b'],
            'reversed braces in the key' => ['distlock:', '}{'],
            'a tag in the prefix' => ['{app}:', '{a}:b'],
            'an open brace in the prefix' => ['app{:', '}a'],
            'reversed braces in the prefix' => ['}{', '}{'],
        ];
    }

    /** @dataProvider braces */
    public function testALocksKeysShareASlotDespite(string $prefix, string $key): void
    {
        ini_set('distlock.prefix', $prefix);
        $lock = $this->lock($this->lease, key: $key);
        $lock->acquire();
        $waiter = $this->fork(fn () => Grant::of($lock));

        self::assertIsRenewed($lock);

        self::assertHandsOver($lock, $waiter);
    }

    /** @dataProvider braces */
    public function testALockOnKeysInSeveralSlotsTakesThemAllDespite(string $prefix, string $key): void
    {
        ini_set('distlock.prefix', $prefix);
        $keys = array_map(fn (int $number) => "$key$number", range(1, 8));

        (new DistLock($keys, dsn: $this->store()->dsn()))->synchronized(
            fn () => array_map($this->assertTaken(...), $keys),
        );

        array_map($this->assertFree(...), $keys);
    }

    public function testAPrefixThatWouldScatterALocksKeysIsRefused(): void
    {
        self::assertThrows(ValueError::class, fn () => $this->lock(dsn: $this->store()->dsn() . '?prefix=a{}'), '{}');
    }

    public function testOneSeedLeadsToEveryPrimaryWithoutRedirections(): void
    {
        $dsn = 'redis+cluster://' . $this->store()->servers[0]->address();
        $this->store()->callEach('CONFIG', 'RESETSTAT');

        array_map(fn (int $number) => Grant::of($this->lock(dsn: $dsn, key: "spread-$number")), range(1, 50));

        foreach ($this->store()->servers as $node) {
            self::assertStringContainsString('cmdstat_evalsha', $node->text('INFO', 'commandstats'));
            self::assertNull($node->info('errorstat_MOVED'));
        }
    }

    public function testSeedsThatAreDeadOrSilentArePassedOver(): void
    {
        $silent = Loopback::listen();
        $seeds = sprintf('://127.0.0.1:%d,127.0.0.1:%d,', Loopback::freePort(), Loopback::portOf($silent));

        self::assertTrue($this->lock(dsn: str_replace('://', $seeds, $this->store()->dsn()))->tryAcquire());

        $this->assertTaken();
    }

    public function testAFrozenPrimaryDelaysNeitherTheCallsNorTheRenewalsOfAnother(): void
    {
        $doomed = $this->lock($this->lease, key: $doomedKey = $this->store()->keyApartFrom($this->key));
        $doomed->acquire();
        $lock = $this->lock($this->lease);
        $lock->acquire();

        $this->store()->primaryOf($doomedKey)->freeze();

        self::assertLostWithin($this->lease, $doomed);
        self::assertFalse(self::isServed($doomed));
        self::assertIsRenewed($lock);
        $lock->release();
        self::assertTrue($lock->tryAcquire());
    }

    public function testAServerThatIsNoClusterIsAnErrorThatSaysSo(): void
    {
        $this->beImpatient();
        $server = RedisServer::start();
        $lock = $this->lock(dsn: 'redis+cluster://' . $server->address());

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'cluster support disabled');
    }

    public function testAPlainDsnToTheWrongNodeIsAnErrorNotBusy(): void
    {
        $this->beImpatient();
        $lock = $this->lock(dsn: $this->store()->primaryOf($this->store()->keyApartFrom($this->key))->dsn());

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'MOVED');
    }
}
