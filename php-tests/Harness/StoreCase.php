<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use Closure;
use DistLock;
use DistLock\Interrupted;
use DistLock\LockLostException;
use DistLock\StoreException;
use DistLock\Support\Clock;

/** A test against a running store, with a key of its own and other processes to contend for it. */
abstract class StoreCase extends TestCase
{
    /** A lease that outlasts any test, so that expiry cannot pass for a release. */
    protected const LONG_LEASE = 10.0;

    /** What the error says when a circuit breaker turns a call away. */
    protected const BREAKER_OPEN = 'known to be down';

    protected string $key;
    /** The backend's short lease. */
    protected float $lease;

    abstract protected function store(): Backend;

    protected function setUp(): void
    {
        parent::setUp();
        $this->key = 'key-' . bin2hex(random_bytes(6));
        $this->lease = $this->store()->shortLease();
    }

    protected function network(): Network
    {
        return $this->store()->network();
    }

    protected function lock(
        float $ttl = self::LONG_LEASE,
        float $wait = 15.0,
        ?string $dsn = null,
        bool $renew = true,
        ?float $maxHold = null,
        ?string $key = null,
    ): DistLock {
        return new DistLock($key ?? $this->key, $ttl, $wait, $dsn ?? $this->store()->dsn(), $renew, $maxHold);
    }

    /** A lock whose traffic goes through network(). */
    protected function faultyLock(float $ttl = self::LONG_LEASE, float $wait = 15.0): DistLock
    {
        return $this->lock($ttl, $wait, $this->store()->faultyDsn());
    }

    /** As faultyLock(), after one use, so that a fault strikes the operation and not a handshake. */
    protected function warmFaultyLock(float $ttl = self::LONG_LEASE, float $wait = 15.0): DistLock
    {
        $lock = $this->faultyLock($ttl, $wait);
        $lock->synchronized(fn () => $lock->synchronized(fn () => $lock->extend($ttl)));

        return $lock;
    }

    /** A lock whose section runs on to its end after the hold is lost. */
    protected function uninterruptedLock(float $ttl, bool $renew = true): DistLock
    {
        return new DistLock($this->key, $ttl, dsn: $this->store()->dsn(), renew: $renew, interrupt: false);
    }

    /** Another process that has the lock by now. On finish() it releases, and gives its Grant. */
    protected function holder(?DistLock $lock = null): Fork
    {
        $lock ??= $this->lock();
        $holder = $this->fork(function (Channel $test) use ($lock): Grant {
            $lock->acquire();
            $grant = new Grant($lock);
            $test->send();
            $test->receive();
            $lock->release();

            return $grant;
        });
        $holder->receive();

        return $holder;
    }

    /** Another process that waits for the lock by now. It releases at once, and its result is its Grant. */
    protected function waiter(?DistLock $lock = null): Fork
    {
        $lock ??= $this->lock();

        return $this->queued(fn () => Grant::of($lock));
    }

    /**
     * Forks $body, and returns once it is queued for the key.
     *
     * @param Closure(Channel): mixed $body
     */
    protected function queued(Closure $body): Fork
    {
        $before = $this->store()->waiterCount($this->key);
        $fork = $this->fork($body);
        Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) > $before, 'a waiter to queue');

        return $fork;
    }

    /** Releases $lock, and checks that $waiter is granted it after that and within $seconds. */
    protected static function assertHandsOver(DistLock $lock, Fork $waiter, float $seconds = 0.0): Grant
    {
        $released = Clock::now();
        $lock->release();
        $grant = $waiter->result();
        self::assertGreaterThan($released, $grant->at, 'The waiter got in before the release');
        self::assertLessThan($seconds + self::SLACK, $grant->at - $released, 'The waiter got in late');

        return $grant;
    }

    /** Asks from another process, since this one would answer from its own records. */
    protected function assertTaken(?string $key = null): void
    {
        self::assertFalse($this->elsewhere($this->attempt($key, 0.0)), 'Another process got the lock');
    }

    protected function assertFree(?string $key = null): void
    {
        self::assertTrue($this->elsewhere($this->attempt($key, 0.0)), 'The lock is still taken');
    }

    /** For a release in the background: well before a long lease would run out. */
    protected function assertFreeSoon(): void
    {
        $attempt = $this->attempt(null, self::LONG_LEASE / 3);

        self::assertTrue($this->elsewhere(fn () => self::onceServed($attempt)), 'The lock stays taken');
    }

    /** Lets more than a lease pass, after which only renewal can have kept the hold. */
    protected function assertOutlastsItsLease(DistLock $lock, ?float $lease = null): void
    {
        Clock::sleep(1.3 * ($lease ?? $this->lease));
        self::assertTrue($lock->isHeld(), 'The hold was lost');
        $this->assertTaken();
    }

    protected static function assertLostWithin(float $seconds, DistLock $lock): void
    {
        self::assertWithin($seconds, fn () => !$lock->isHeld(), 'the holder to notice its loss');
        self::assertThrows(LockLostException::class, $lock->release(...));
    }

    /**
     * A process for each lock contends before, during and after $upheaval. None may overlap, throw or starve.
     *
     * @param list<DistLock> $locks
     */
    protected function assertExclusionThrough(array $locks, Closure $upheaval): void
    {
        $contention = new Contention();
        $workers = array_map(fn (DistLock $lock) => $this->fork(fn () => $contention->work($lock)), $locks);
        $awaitTurns = function () use ($contention, $workers): void {
            $before = count($contention->grants());
            $served = fn () => array_column(array_slice($contention->grants(), $before), 'pid');
            foreach ($workers as $worker) {
                // One that has ended tells why through its result.
                $hadTurn = fn () => !$worker->isRunning() || in_array($worker->pid, $served(), true);
                Clock::waitUntil($hadTurn, 'each worker to have a turn', 2 * self::LONG_LEASE);
            }
        };

        $awaitTurns();
        try {
            $upheaval();
        } finally {
            array_map(fn (Fork $worker) => $worker->isRunning() || $worker->result(), $workers);
        }
        array_map($awaitTurns, range(1, 10));

        $contention->stop();
        array_map(fn (Fork $worker) => $worker->result(), $workers);
        self::assertRising(array_column($contention->grants(), 'fence'));
    }

    /** Waits until a renewal that was sent from now on has been accepted. */
    protected static function assertIsRenewed(DistLock $lock): void
    {
        $end = fn () => Clock::now() + $lock->remaining();
        // The first may have been on its way.
        foreach ([1, 2] as $renewal) {
            $before = $end();
            Clock::waitUntil(fn () => !$lock->isHeld() || $end() > $before + 0.1, "renewal $renewal");
            self::assertTrue($lock->isHeld(), 'The hold was lost');
        }
    }

    /** After an outage: waits until no circuit breaker of the DSN is open, and a restarted quorum votes again. */
    protected function awaitService(?string $dsn = null): void
    {
        // These keys reach every shard of a small cluster.
        foreach (range(1, 8) as $number) {
            $probe = $this->lock($this->lease, dsn: $dsn, key: "probe-$number");
            Clock::waitUntil(fn () => self::isServed($probe), 'the store to serve', 2 * self::LONG_LEASE);
        }
    }

    /**
     * Repeats $call while a circuit breaker turns it away, as one may for a second after an outage.
     *
     * @template T
     * @param Closure(): T $call
     * @return T
     */
    protected static function onceServed(Closure $call): mixed
    {
        for ($deadline = Clock::now() + 1.0 + self::SLACK;; Clock::sleep(0.002)) {
            try {
                return $call();
            } catch (StoreException $error) {
                if (!str_contains($error->getMessage(), self::BREAKER_OPEN) || Clock::now() > $deadline) {
                    throw $error;
                }
            }
        }
    }

    /** Whether one attempt gets an answer, be it a grant or "busy". */
    protected static function isServed(DistLock $lock): bool
    {
        try {
            $lock->trySynchronized(fn () => null);

            return true;
        } catch (StoreException) {
            return false;
        }
    }

    /** Checks that $action ends in LockLostException because its section was interrupted. */
    protected static function assertInterrupted(callable $action): LockLostException
    {
        $lost = self::assertThrows(LockLostException::class, $action);
        self::assertInstanceOf(Interrupted::class, $lost->getPrevious(), (string) $lost);

        return $lost;
    }

    /** Runs PHP code until it is interrupted. */
    protected static function work(?Closure $each = null): never
    {
        for ($deadline = Clock::now() + self::LONG_LEASE; Clock::now() < $deadline;) {
            $each?->__invoke();
        }
        self::fail('No interruption came');
    }

    /** @return list<string> what the store keeps under the test's key */
    protected function traces(): array
    {
        return array_values(array_filter($this->store()->storedNames(), fn ($name) => str_contains($name, $this->key)));
    }

    /** @return Closure(): bool */
    private function attempt(?string $key, float $wait): Closure
    {
        return fn () => $this->lock(key: $key)->tryAcquire($wait);
    }
}
