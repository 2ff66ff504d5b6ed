<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Laravel;

use DistLock\Bridge\Laravel\WithoutOverlapping;
use DistLock\Support\Clock;
use DistLock\Support\Process;
use Illuminate\Queue\Middleware\WithoutOverlapping as LaravelMiddleware;
use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Queue;
use Illuminate\Support\Facades\Redis;

final class QueueTest extends LaravelCase
{
    private const NAME = 'laravel-queue-overlap:' . Job::class . ':7';

    protected function setUp(): void
    {
        parent::setUp();
        $this->key = 'app:' . self::NAME;
    }

    public function testAJobsLockIsRenewedAndFreesItselfWithinALeaseOfAKill(): void
    {
        $worker = $this->pausedIn(new WithoutOverlapping(7));
        Clock::sleep(1.3 * $this->lease);
        self::dispatch('run', (new WithoutOverlapping(7))->releaseAfter(60));
        self::dispatch('run', (new WithoutOverlapping(7))->dontRelease());
        self::dispatch('run', (new LaravelMiddleware(7))->releaseAfter(60));
        self::outputOf($this->worker());
        self::assertSame([['started'], 2], [Journal::read(), Redis::zcard('queues:default:delayed')]);

        $worker->kill();

        self::assertWithin($this->lease, fn () => $this->timeLeft() === null, 'the lock to free itself');
        self::dispatch('run', new WithoutOverlapping(7));
        self::outputOf($this->worker());
        self::assertSame(['started', 'ran'], Journal::read());
    }

    public function testAJobThatOutlivesItsExpiryIsStopped(): void
    {
        self::dispatch('pause', (new WithoutOverlapping(7))->expireAfter(1));

        $output = self::outputOf($this->worker());

        self::assertStringContainsString('LockLostException', $output);
        self::assertSame(['started'], Journal::read());
    }

    public function testLaravelsOwnMiddlewareKeepsItsMeaning(): void
    {
        $worker = $this->pausedIn(new LaravelMiddleware(7));
        self::assertSame(INF, $this->timeLeft());

        Journal::resume();

        self::outputOf($worker);
        $this->assertFree();
    }

    public function testOnADualStoreTheMiddlewareTakesBothLocks(): void
    {
        $worker = $this->pausedIn(new WithoutOverlapping(7), ['CACHE_DRIVER' => 'distlock+redis']);

        $this->assertTaken();
        self::assertFalse(Cache::store('redis')->lock(self::NAME)->get());
    }

    public function testOnAnotherStoreTheMiddlewareRefuses(): void
    {
        self::dispatch('run', new WithoutOverlapping(7));

        $output = self::outputOf($this->worker(['CACHE_DRIVER' => 'redis']));

        self::assertStringContainsString('needs a default cache store with the driver "distlock"', $output);
    }

    public function testAUniqueJobIsQueuedOnceUntilAWorkerHasRunIt(): void
    {
        dispatch(new UniqueJob('run'));
        dispatch(new UniqueJob('run'));
        self::assertSame(1, Queue::size());
        self::assertNotEmpty(Redis::keys('distlock:*laravel_unique_job*'));

        self::outputOf($this->worker());

        dispatch(new UniqueJob('run'));
        self::assertSame([['ran'], 1], [Journal::read(), Queue::size()]);
    }

    public function testAJobLeavesNoHoldBehindButALockAroundTheWorkerStays(): void
    {
        array_map(self::dispatch(...), ['leak', 'leak and throw', 'leak']);

        self::outputOf($this->artisan(['lead']));

        $job = ['ran', 'count 1'];
        self::assertSame([...$job, ...$job, ...$job, 'still leads', 'clean'], Journal::read());
    }

    private static function dispatch(string $action, object ...$middleware): void
    {
        dispatch((new Job($action))->through($middleware));
    }

    private function worker(array $environment = []): Process
    {
        return $this->artisan(['queue:work', '--stop-when-empty', '--sleep=0'], $environment);
    }

    private function pausedIn(object $middleware, array $environment = []): Process
    {
        self::dispatch('pause', $middleware);
        $worker = $this->worker($environment);
        self::awaitJournal(['started']);

        return $worker;
    }
}
