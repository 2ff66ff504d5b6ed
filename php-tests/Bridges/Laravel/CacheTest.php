<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Laravel;

use DistLock\Bridge\LockFactory;
use DistLock\LockLostException;
use DistLock\StoreException;
use DistLock\TimeoutException;
use Illuminate\Contracts\Cache\LockTimeoutException;
use Illuminate\Support\Facades\Cache;
use InvalidArgumentException;
use RuntimeException;

final class CacheTest extends LaravelCase
{
    /** Laravel's name for the test's key. */
    private string $name;

    protected function setUp(): void
    {
        parent::setUp();
        [$this->name, $this->key] = [$this->key, "app:$this->key"];
    }

    public function testALockDoesNotReenterAndOnlyItsOwnerReleasesIt(): void
    {
        [$lock, $other] = [Cache::lock($this->name, 100), Cache::lock($this->name, 100)];

        self::assertSame([true, false, false], [$lock->get(), $lock->get(), $other->get()]);
        self::assertEqualsWithDelta(100.0, $this->timeLeft(), 5.0);
        self::assertSame([true, false], [$lock->isOwnedByCurrentProcess(), $other->isOwnedByCurrentProcess()]);
        self::assertSame([true, true], [$other->isLocked(), $other->isOwnedBy($lock->owner())]);
        self::assertFalse($other->release());

        self::assertSame([true, false, false], [$lock->release(), $lock->release(), $lock->isLocked()]);
    }

    public function testALockOutlivesItsProcessUntilItIsRestoredOrForced(): void
    {
        $take = fn () => $this->elsewhere(fn () => ($it = Cache::lock($this->name))->get() ? $it->owner() : null);

        $owner = $take();
        self::assertSame(INF, $this->timeLeft());
        self::assertTrue(Cache::restoreLock($this->name, $owner)->release());

        self::assertNotNull($take());
        Cache::lock($this->name)->forceRelease();
        $this->assertFree();
    }

    public function testRefreshSetsReusesOrRemovesTheExpiry(): void
    {
        $lock = Cache::lock($this->name, 100);
        self::assertFalse($lock->refresh());
        $lock->get();

        foreach ([[20, 20.0], [null, 100.0], [0, INF], [10 ** 9, INF]] as [$seconds, $expected]) {
            self::assertTrue($lock->refresh($seconds));
            self::assertEqualsWithDelta($expected, $this->timeLeft(), 5.0);
        }
    }

    public function testAnyNameOwnerAndDurationWork(): void
    {
        $long = str_repeat('x', 2000);
        foreach ([["{$long}a", '100', "{$long}a"], ["{$long}b", -1, ''], [7, null, 7]] as [$name, $seconds, $owner]) {
            self::assertSame([true, false], [Cache::lock($name, $seconds, $owner)->get(), Cache::lock($name)->get()]);
            self::assertFalse(Cache::restoreLock($name, "{$long}c")->release());
            self::assertTrue(Cache::restoreLock($name, $owner)->isOwnedByCurrentProcess());
        }

        self::assertTrue(Cache::lock($this->name, 0.001)->block(-1));
        self::assertWithin(0.05, fn () => $this->timeLeft() === null, 'the lock to expire');
    }

    /** @dataProvider fixedAndRenewed */
    public function testACallbackRunsAloneAndItsLockIsReleasedHoweverItEnds(int $seconds): void
    {
        $lock = Cache::lock($this->name, $seconds);

        $result = $lock->get(function () use ($lock, $seconds): string {
            $this->assertTaken();
            self::assertSame([true, true], [$lock->isOwnedByCurrentProcess(), $lock->refresh()]);
            foreach ([$lock, Cache::lock($this->name, $seconds)] as $again) {
                self::assertSame([false, false], [$again->get(), $again->get(self::neverRuns())]);
                self::assertThrows(LockTimeoutException::class, fn () => $again->block(0.05, self::neverRuns()));
                self::assertFalse(self::inFiber(fn () => $again->get(self::neverRuns())));
            }

            return $lock->isOwnedByCurrentProcess() ? 'done' : 'disowned';
        });

        self::assertSame('done', $result);
        foreach ([new RuntimeException(), new TimeoutException()] as $error) {
            $thrown = self::assertThrows($error::class, fn () => $lock->block(1, fn () => throw $error));
            self::assertSame($error, $thrown);
        }
        $this->assertFree();
    }

    /** @dataProvider fixedAndRenewed */
    public function testBlockQueuesOrTimesOut(int $seconds): void
    {
        $holder = $this->holder();
        $block = fn (float $wait) => Cache::lock($this->name, $seconds)->block($wait, fn () => 'ran');
        self::assertThrows(LockTimeoutException::class, fn () => $block(0.05));
        $waiter = $this->queued(fn () => $block(15));

        $holder->finish();

        self::assertSame('ran', $waiter->result());
    }

    public static function fixedAndRenewed(): array
    {
        return ['fixed' => [100], 'renewed' => [0]];
    }

    public function testACallbackWithNoExpiryIsRenewedAndStoppedIfItsLockIsLost(): void
    {
        ini_set('distlock.ttl', (string) $this->lease);

        self::assertThrows(LockLostException::class, fn () => Cache::lock($this->name)->get(function (): void {
            self::assertLessThanOrEqual(1.0, $this->timeLeft());
            $this->assertOutlastsItsLease($this->lock());
            $this->store()->server->call('FLUSHALL');
            self::work();
        }));
    }

    public function testACallbackUnderANamedOwnerStaysWithinThatOwnersReach(): void
    {
        $release = fn () => $this->elsewhere(fn () => Cache::restoreLock($this->name, 'job-7')->release());

        self::assertTrue(Cache::lock($this->name, 0, 'job-7')->get($release));
    }

    public function testTheDataStaysInTheOtherStore(): void
    {
        Cache::putMany(['a' => 1, 'b' => 2], 100);
        Cache::forever('c', 3);
        Cache::increment('a', 10);
        Cache::decrement('c');
        Cache::forget('b');
        Cache::tags('tag', 'other')->put('d', 4);

        self::assertSame([false, true], [Cache::add('a', 0, 100), Cache::add('e', 5, 100)]);
        foreach ([Cache::store(), Cache::store('redis')] as $cache) {
            self::assertEquals(['a' => 11, 'b' => null, 'c' => 2, 'e' => 5], $cache->many(['a', 'b', 'c', 'e']));
            self::assertEquals(4, $cache->tags(['tag', 'other'])->get('d'));
        }
        Cache::tags('tag')->flush();
        self::assertNull(Cache::tags('tag', 'other')->get('d'));
        self::assertSame('redis', config('cache.limiter'));

        self::assertTrue(Cache::tags('tag')->lock($this->name)->get());
        $this->assertTaken();
    }

    public function testAStoreCanHaveItsOwnDsnAndPrefixAndHidesItsPassword(): void
    {
        $options = ['driver' => 'distlock', 'cache' => 'file', 'prefix' => 'own:'];
        config(['cache.stores.own' => $options, 'cache.stores.bare' => ['driver' => 'distlock']]);
        config(['cache.stores.down' => $options + ['dsn' => "redis://:hunter2@{$this->directory->path}/none.sock"]]);

        self::assertTrue(Cache::store('own')->lock('name')->get());
        $this->assertTaken('own:name');
        self::assertFalse(Cache::store('own')->supportsTags());

        $lock = Cache::store('down')->lock('name');
        $error = self::assertThrows(StoreException::class, $lock->get(...));
        self::assertStringNotContainsString('hunter2', $error . print_r($lock, true));
        self::assertThrows(InvalidArgumentException::class, fn () => Cache::store('bare'), 'needs "cache"');
    }

    public function testADualLockExcludesEachSideOfARollingDeployAndReleasesWhatEitherTook(): void
    {
        $dual = Cache::store('dual');
        foreach ([Cache::store('redis'), Cache::store()] as $side) {
            [$theirs, $ours] = [$side->lock($this->name), $dual->lock($this->name)];
            self::assertSame([true, false], [$theirs->get(), $ours->get()]);
            self::assertTrue($dual->restoreLock($this->name, $theirs->owner())->release());

            self::assertSame([true, false, true], [$ours->get(), $theirs->get(), $ours->release()]);
            self::assertTrue($ours->get());
            $dual->lock($this->name)->forceRelease();
            self::assertTrue($theirs->get(fn () => true));
        }
    }

    public function testTheDsnFromDotEnvSurvivesConfigCache(): void
    {
        self::outputOf($this->artisan(['config:cache']));

        self::outputOf($this->artisan(['take', $this->name]));

        $this->assertTaken();
    }

    public function testThePlainFactoryIsBound(): void
    {
        $this->app->make(LockFactory::class)->create($this->key)->synchronized(fn () => $this->assertTaken());
    }

    public function testAnOctaneOperationLeavesNoHoldBehindButALockAroundTheWorkerStays(): void
    {
        $this->lock(key: 'wrapper')->acquire();
        $operations = [
            ['RequestReceived', 'RequestTerminated'],
            ['RequestReceived', 'WorkerErrorOccurred'],
            ['TaskReceived', 'TaskTerminated'],
            ['TickReceived', 'TickTerminated'],
        ];

        foreach ($operations as [$start, $end]) {
            event("Laravel\\Octane\\Events\\$start");
            $this->lock()->acquire();
            event("Laravel\\Octane\\Events\\$end");

            self::assertNull($this->timeLeft());
        }
        $this->assertTaken('wrapper');
    }
}
