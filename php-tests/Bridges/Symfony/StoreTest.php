<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Symfony;

use DistLock\Bridge\Symfony\LeaseStore;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\RedisServer;
use DistLock\Tests\Bridges\BridgeCase;
use Symfony\Component\Lock\Exception\InvalidTtlException;
use Symfony\Component\Lock\Exception\LockAcquiringException;
use Symfony\Component\Lock\Exception\LockConflictedException;
use Symfony\Component\Lock\Exception\LockExpiredException;
use Symfony\Component\Lock\Key;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\SharedLockInterface;

final class StoreTest extends BridgeCase
{
    private LeaseStore $leases;
    private LockFactory $locks;

    protected function setUp(): void
    {
        parent::setUp();
        $this->leases = new LeaseStore($this->store()->dsn());
        $this->locks = new LockFactory($this->leases);
    }

    public function testTheKeyIsTheOwnerAndIsNotCounted(): void
    {
        [$lock, $other] = [$this->symfonyLock(), $this->symfonyLock()];

        self::assertSame([true, true, false], [$lock->acquire(), $lock->acquire(), $other->acquire()]);
        $other->release();
        self::assertSame([true, false], [$lock->isAcquired(), $other->isAcquired()]);
        $this->assertTaken();

        $lock->release();
        $this->assertFree();
        self::assertSame([false, true, true], [$lock->isAcquired(), $lock->acquire(), $lock->isAcquired()]);
    }

    public function testRefreshSetsTheTimeLeftAndFailsOnceTheHoldIsGone(): void
    {
        $lock = $this->symfonyLock(ttl: 100.0);
        $lock->acquire();
        self::assertEqualsWithDelta(100.0, $this->timeLeft(), 5.0);

        $lock->refresh(20.0);
        self::assertEqualsWithDelta(20.0, $this->timeLeft(), 5.0);
        self::assertEqualsWithDelta(20.0, $lock->getRemainingLifetime(), 5.0);

        $this->lock()->forceRelease();
        self::assertThrows(LockConflictedException::class, $lock->refresh(...));
    }

    public function testAnyTtlAndAnyNameWork(): void
    {
        $long = str_repeat('x', 2000);
        $locks = array_map($this->locks->createLock(...), ['', "{$long}a", "{$long}b", "{$long}a", '']);
        self::assertSame([true, true, true, false, false], array_map(fn ($lock) => $lock->acquire(), $locks));

        $lock = $this->symfonyLock(ttl: 1e9);
        $lock->acquire();
        self::assertSame(INF, $this->timeLeft());

        foreach ([1e-6, -1.0] as $ttl) {
            $this->leases->save($key = new Key("$this->key-brief"));
            self::assertThrows(LockExpiredException::class, fn () => $this->leases->putOffExpiration($key, $ttl));
            $this->assertFree((string) $key);
        }
        self::assertThrows(InvalidTtlException::class, fn () => new LeaseStore(initialTtl: 0.0));
    }

    public function testAnExpiredKeyLeavesNothingBehind(): void
    {
        $key = new Key($this->key);
        $key->reduceLifetime(0.0);

        self::assertThrows(LockExpiredException::class, fn () => $this->leases->save($key));

        $this->assertFree();
    }

    public function testASerialisedKeyHandsTheHoldToAnotherProcess(): void
    {
        $message = $this->elsewhere(function (): string {
            $this->locks->createLockFromKey($key = new Key($this->key), autoRelease: false)->acquire();

            return serialize($key);
        });
        $this->assertTaken();

        $lock = $this->locks->createLockFromKey(unserialize($message));
        self::assertSame([true, true], [$lock->isAcquired(), $lock->acquire()]);
        $lock->release();

        $this->assertFree();
    }

    public function testAForkedChildNeitherHoldsNorReleasesItsParentsLock(): void
    {
        [$destroyed, $used] = [$this->locks->createLock("$this->key-destroyed"), $this->symfonyLock()];
        $destroyed->acquire();
        $used->acquire();

        $seen = $this->elsewhere(fn () => [$used->isAcquired(), $used->release(), $used->acquire()]);

        self::assertSame([false, null, false], $seen);
        self::assertSame([true, true], [$destroyed->isAcquired(), $used->isAcquired()]);
    }

    /** @dataProvider acquisitions */
    public function testABlockingCallQueuesAndItsLifetimeStartsWhenItWins(string $method): void
    {
        $holder = $this->holder();
        $waiter = $this->queued(function () use ($method): float {
            $lock = (new LockFactory(new LeaseStore($this->store()->dsn(), 1.0)))->createLock($this->key, null);
            $lock->$method(true);

            return $lock->getRemainingLifetime();
        });
        Clock::sleep(1.1);

        $holder->finish();

        self::assertGreaterThan(0.0, $waiter->result());
    }

    public static function acquisitions(): array
    {
        return self::cases(['acquire', 'acquireRead']);
    }

    public function testReadersShareAndOnlyASoleReaderIsPromoted(): void
    {
        [$first, $second] = [$this->symfonyLock(), $this->symfonyLock()];
        self::assertSame([true, true], [$first->acquireRead(), $second->acquireRead()]);

        self::assertSame([false, true], [$first->acquire(), $first->isAcquired()]);
        $second->release();
        self::assertSame([true, false], [$first->acquire(), $second->acquireRead()]);

        self::assertSame([true, true], [$first->acquireRead(), $second->acquireRead()]);
    }

    public function testABlockingPromotionWaitsForTheOtherReaderAndNotForItself(): void
    {
        $reader = $this->fork(function ($test): float {
            ($lock = $this->symfonyLock())->acquireRead();
            $test->send();
            $test->receive();
            Clock::sleep(0.1);

            return Clock::now();
        });
        $reader->receive();
        ($lock = $this->symfonyLock())->acquireRead();
        $reader->send();

        $lock->acquire(true);

        $promoted = Clock::now();
        self::assertGreaterThan($reader->result(), $promoted);
        self::assertSame(['exclusive'], array_column($this->lock()->inspect()['holders'], 'mode'));
    }

    public function testOnAStoreWithoutSharesAReadLockIsAWriteLock(): void
    {
        $servers = array_map(fn () => RedisServer::start(), range(1, 3));
        $dsn = 'redlock://' . RedisServer::addresses($servers) . '?max_ttl=1';
        $locks = new LockFactory(new LeaseStore($dsn, 1.0));
        $this->awaitService($dsn);
        $lock = $locks->createLock($this->key, null);

        self::assertTrue($lock->acquireRead());

        self::assertSame(['exclusive'], array_column($this->lock(1.0, dsn: $dsn)->inspect()['holders'], 'mode'));
        $lock->release();
    }

    public function testAnOutageIsNotBusyAndShowsNoPassword(): void
    {
        $store = new LeaseStore("redis://:hunter2@{$this->directory->path}/none.sock");

        $lock = (new LockFactory($store))->createLock($this->key);

        $error = self::assertThrows(LockAcquiringException::class, $lock->acquire(...));
        self::assertInstanceOf(StoreException::class, $error->getPrevious()->getPrevious());
        self::assertStringNotContainsString('hunter2', $error . print_r($store, true));
    }

    private function symfonyLock(float $ttl = 300.0): SharedLockInterface
    {
        return $this->locks->createLock($this->key, $ttl);
    }
}
