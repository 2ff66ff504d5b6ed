<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use DistLock;
use DistLock\Lease;
use DistLock\LockLostException;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\Fpm;
use DistLock\Tests\Harness\RedisCase;
use DomainException;
use Fiber;

/** What a listener hears, what it cannot break, and what reaches the error log without one. */
final class EventsTest extends RedisCase
{
    private array $events = [];

    protected function setUp(): void
    {
        parent::setUp();
        $this->captureLog();
    }

    protected function tearDown(): void
    {
        DistLock::onEvent(null);
        parent::tearDown();
    }

    public function testAHoldIsAnnouncedBeforeItsSectionAndAfterItsRelease(): void
    {
        $this->listen();
        $lock = $this->lock();

        [$fence, $owner] = $lock->synchronized(function () use ($lock): array {
            $lock->synchronized(fn () => usleep(20_000));
            self::assertSame(['acquired'], $this->types());

            return [$lock->fence(), $lock->inspect()['holders'][0]['owner']];
        });

        [$acquired, $released] = $this->events;
        $common = ['key' => $this->key, 'store' => $this->redis->dsn() . '/0', 'owner' => $owner, 'fence' => $fence];
        $rest = ['waited' => $acquired['waited'], 'held' => null, 'cause' => null];
        self::assertSame(['type' => 'acquired', ...$common, ...$rest], $acquired);
        self::assertSame(['type' => 'released', ...$common], array_slice($released, 0, 5));
        self::assertGreaterThan(0.0, $acquired['waited']);
        self::assertGreaterThan(0.02, $released['held']);
        self::assertSame([], $this->log());
    }

    public function testAWaitIsAnnouncedWhileItLastsAndItsTimeoutNamesTheHolder(): void
    {
        $holder = $this->holder();
        $start = Clock::now();
        DistLock::onEvent(fn (array $event) => $this->events[] = $event + ['at' => Clock::now() - $start]);

        $this->lock()->tryAcquire(self::SLACK);

        self::assertSame(['waiting', 'timed_out'], $this->types());
        self::assertLessThan(self::SLACK, $this->events[0]['at']);
        self::assertGreaterThanOrEqual(self::SLACK, $this->events[1]['waited']);
        self::assertStringContainsString("pid $holder->pid", $this->events[1]['cause']);
    }

    public function testALeaseIsAnnouncedUnderItsOwnersName(): void
    {
        $this->listen();
        $lease = new Lease($this->key, 5.0, 'job 7', $this->redis->dsn());

        $lease->tryAcquire();
        $lease->release();

        self::assertSame(['acquired' => 'job 7', 'released' => 'job 7'], array_column($this->events, 'owner', 'type'));
    }

    public function testALossIsHeardAndLoggedOnceOnOneLineWhateverTheKey(): void
    {
        $this->listen();
        $lock = $this->lock($this->lease, key: "a\" fence=1\n[now] distlock: event=lost\xff");
        $lock->acquire();
        $fence = $lock->fence();

        $this->store()->wipe();
        self::assertWithin($this->lease, fn () => $this->log() !== [], 'the line, before any call on the lock');
        self::assertThrows(LockLostException::class, $lock->release(...));

        self::assertSame(['acquired', 'lost'], $this->types());
        $line = 'event=lost key="a\" fence=1\n[now] distlock: event=lost\xff" store="%s" owner="%x:1"'
            . " fence=$fence held=%f cause=\"the store no longer has it %s\"";
        self::assertCount(1, $this->log());
        self::assertStringMatchesFormat("[%s] distlock: $line", $this->log()[0]);
    }

    public function testAStoreErrorIsHeardAndAReleaseThatFailedIsLogged(): void
    {
        $lock = $this->faultyLock();
        $lock->acquire();
        $this->listen();
        $this->network()->cutAll();

        $lock->release();
        self::assertThrows(StoreException::class, $lock->tryAcquire(...));

        self::assertSame(['store_error', 'release_failed', 'released', 'store_error'], $this->types());
        self::assertCount(1, $this->log());
        self::assertStringContainsString("event=release_failed key=\"$this->key\"", $this->log()[0]);
    }

    public function testOnlyAnAcquireThatIsRenewedForThirtyLeasesIsLoggedAndOnlyOnce(): void
    {
        // Shorter than a loaded machine can keep up, were it not for the extension.
        [$manual, $section] = [$this->lock(0.05), $this->lock(0.05, key: 'section')];
        $manual->acquire();
        $manual->extend(self::LONG_LEASE);
        $start = Clock::now();

        $section->synchronized(function () use ($section, $start): void {
            $section->extend(self::LONG_LEASE);
            self::assertWithin(1.5, fn () => $this->log() !== [], 'the line');
            self::assertGreaterThan(1.4, Clock::now() - $start);
            Clock::sleep(0.2);
        });

        self::assertCount(1, $this->log());
        self::assertStringContainsString("event=held_long key=\"$this->key\"", $this->log()[0]);
    }

    /** @group fpm */
    public function testALossThatOnlyTheEndOfAnFpmRequestFindsIsLogged(): void
    {
        $fpm = new Fpm(['distlock.dsn' => $this->redis->dsn(), 'error_log' => ini_get('error_log')]);

        foreach ([1, 2] as $count) {
            $body = $fpm->request(self::fixture('lose-unnoticed'), ['PORT' => "{$this->redis->port}"]);
            self::assertSame('done', $body);
            self::assertWithin(0, fn () => count(preg_grep('/event=lost/', $this->log())) === $count, 'the line');
        }
        $fpm->stop();
    }

    public function testAListenerThatThrowsIsLoggedAndChangesNoOutcome(): void
    {
        DistLock::onEvent(fn () => throw new DomainException("bad\nlistener"));
        $thrown = new \RangeException();

        self::assertSame('result', $this->lock()->synchronized(fn () => 'result'));
        $caught = self::assertThrows($thrown::class, fn () => $this->lock()->synchronized(fn () => throw $thrown));

        self::assertSame([$thrown, null], [$caught, $caught->getPrevious()]);
        self::assertCount(4, preg_grep('/listener_failed cause="DomainException: bad\\\\nlistener"$/', $this->log()));
        $this->assertFree();
    }

    public function testAListenerCanNeitherEndNorKeepTheHoldThatItHearsOf(): void
    {
        $lock = $this->lock();
        $meddlers = [
            'NotHeldException' => $lock->release(...),
            'DeadlockException' => $lock->acquire(...),
            'reset() cannot' => DistLock::reset(...),
            'FiberError' => Fiber::suspend(...),
        ];
        foreach ($meddlers as $refusal => $meddle) {
            DistLock::onEvent(fn (array $event) => $event['type'] === 'acquired' && $meddle());

            self::inFiber(fn () => $lock->synchronized(fn () => $this->assertTaken()));

            $this->assertFree();
            self::assertStringContainsString($refusal, (string) array_slice($this->log(), -1)[0]);
        }
    }

    public function testAListenersOwnLocksAreNotAnnouncedAndEndWithIt(): void
    {
        DistLock::onEvent(function (array $event): void {
            $this->events[] = $event;
            $this->lock(key: 'own')->acquire();
        });

        $this->lock()->synchronized(fn () => $this->assertFree('own'));

        self::assertSame(['acquired', 'released'], $this->types());
    }

    public function testAListenerIsNotInterruptedButItsSectionIs(): void
    {
        DistLock::onEvent(function (array $event): void {
            if ($event['type'] === 'acquired') {
                $this->store()->wipe();
                Clock::waitUntil(fn () => $this->log() !== [], 'the loss');
                Clock::sleep(0.05);
            }
            $this->events[] = $event;
        });

        self::assertInterrupted(fn () => $this->lock($this->lease)->synchronized(fn () => self::work()));

        self::assertSame(['acquired', 'lost'], $this->types());
    }

    public function testAListenerThatExitsKeepsItsStatusAndTheSectionFromRunning(): void
    {
        $script = $this->fork(function (): void {
            DistLock::onEvent(fn () => exit(7));
            $this->lock()->synchronized(fn () => exit(1));
        });

        self::assertSame(7, $script->wait());
        $this->assertFree();
    }

    private function listen(): void
    {
        DistLock::onEvent(fn (array $event) => $this->events[] = $event);
    }

    private function types(): array
    {
        return array_column($this->events, 'type');
    }
}
