<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\RedisCase;
use DistLock\TimeoutException;
use Redis;

/** What is stored, which other versions of the extension and operators' tools rely on. */
final class LayoutTest extends RedisCase
{
    public function testAHeldKeyIsAHashThatCountsTheDepthAndNamesTheHolder(): void
    {
        $lock = $this->lock();

        $lock->acquire();
        [$token] = $this->onLock('HKEYS');
        self::assertStringMatchesFormat('%s:%d ' . getmypid() . ' ' . gethostname(), $token);
        self::assertSame([$token, '1'], $this->onLock('HGETALL'));
        $lock->acquire();
        self::assertSame([$token, '2'], $this->onLock('HGETALL'));
        $lock->release();
        self::assertSame([$token, '1'], $this->onLock('HGETALL'));
        $lock->release();
        self::assertSame([], $this->traces());
    }

    public function testATimeoutNamesTheHoldersHostAndPid(): void
    {
        $holder = $this->holder();

        foreach ([0, 0.05] as $wait) {
            $acquire = fn () => $this->lock()->acquire($wait);
            $timeout = self::assertThrows(TimeoutException::class, $acquire, (string) gethostname());
            self::assertMatchesRegularExpression("/\\b$holder->pid\\b/", $timeout->getMessage());
        }
    }

    /** @return array<string, array{float}> */
    public static function leases(): array
    {
        return ['a fraction' => [1.5], 'to be rounded up' => [2.0001], 'an hour' => [3600], 'a year' => [31536000]];
    }

    /** @dataProvider leases */
    public function testTheServersExpiryIsTheLeaseAndNeverBeforeTheClients(float $ttl): void
    {
        $lock = $this->lock($ttl, renew: false);
        $start = Clock::now();
        $lock->acquire();

        $onServer = $this->onLock('PTTL') / 1000;

        self::assertLessThanOrEqual(ceil($ttl * 1000) / 1000, $onServer);
        self::assertGreaterThan($ttl - (Clock::now() - $start) - 0.002, $onServer);
        self::assertLessThan($onServer, $lock->remaining());
        self::assertGreaterThan(0.95 * $ttl - (Clock::now() - $start), $lock->remaining());
    }

    /** @return array<string, array{string, string, string}> */
    public static function prefixes(): array
    {
        return [
            'the default' => ['', '', 'distlock:'],
            'distlock.prefix' => ['ini:', '', 'ini:'],
            'the DSN, over distlock.prefix' => ['ini:', '?prefix=dsn%20:', 'dsn :'],
        ];
    }

    /** @dataProvider prefixes */
    public function testEveryNameHasOneHashTagAfterThePrefixFrom(string $ini, string $query, string $prefix): void
    {
        ini_set('distlock.prefix', $ini);
        $lock = $this->lock(dsn: $this->redis->dsn() . $query);
        Grant::of($lock);
        $lock->acquire();
        $this->waiter($lock);

        $starts = array_unique(array_map(fn ($name) => strstr($name, '}', true), $this->store()->storedNames()));

        self::assertCount(1, $starts);
        self::assertMatchesRegularExpression("/^$prefix\\{[0-9a-f]{2}$/", $starts[0]);
    }

    public function testOnlyTheFenceOutlivesKilledHoldersAndWaiters(): void
    {
        $lock = $this->lock($this->lease);
        Grant::of($lock);
        $holder = $this->holder($lock);
        $this->waiter($lock)->kill();
        $holder->kill();

        self::assertWithin(2 * $this->lease, fn () => count($this->store()->storedNames()) === 1, 'keys to expire');

        self::assertStringEndsWith('}:fence', $this->store()->storedNames()[0]);
    }

    public function testAForeignValueUnderALocksNameIsAnErrorAndIsLeftAlone(): void
    {
        $name = $this->lock()->synchronized(fn () => (string) $this->store()->storedName('lock', $this->key));
        $this->redis->call('SET', $name, 'foreign');

        self::assertThrows(StoreException::class, $this->lock()->tryAcquire(...), 'WRONGTYPE');

        self::assertSame('foreign', $this->redis->call('GET', $name));
    }

    /** @group phpredis */
    public function testPhpredisWithASerializerAndCompressionMakesNoDifference(): void
    {
        $cache = new Redis();
        $cache->pconnect('127.0.0.1', $this->redis->port);
        $cache->setOption(Redis::OPT_SERIALIZER, Redis::SERIALIZER_PHP);
        $cache->setOption(Redis::OPT_COMPRESSION, Redis::COMPRESSION_LZF);
        $cache->setOption(Redis::OPT_PREFIX, 'cache:');

        $this->lock()->synchronized(function () use ($cache): void {
            $cache->set($this->key, ['cached']);
            $this->lock(wait: 0)->synchronized($this->assertTaken(...));
        });

        self::assertSame(["cache:$this->key"], $this->traces());
        self::assertSame(['cached'], $cache->get($this->key));
    }

    private function onLock(string $command): mixed
    {
        return $this->redis->call($command, $this->store()->storedName('lock', $this->key) ?? self::fail('No lock'));
    }
}
