<?php

/**
 * The API of the distlock extension, for editors and type checkers. Do not include this file.
 *
 * Every duration is in seconds.
 */

declare(strict_types=1);

namespace DistLock {
    /** The instance methods of DistLock, for type declarations and mocks. */
    interface Lock
    {
        /**
         * Waits for the lock, runs the section and releases, however the section ends.
         *
         * @template T
         * @param (callable(): T)|(callable(static): T) $section Is given the lock if it requires an argument.
         * @return T
         * @throws TimeoutException|DeadlockException|StoreException The section did not run.
         * @throws LockLostException The hold ended before the section did.
         */
        public function synchronized(callable $section): mixed;

        /**
         * Runs the section if the lock is free right now, and otherwise `$busy`.
         *
         * @template T
         * @template B
         * @param (callable(): T)|(callable(static): T) $section
         * @param (callable(): B)|(callable(static): B)|null $busy
         * @return ($busy is null ? T|null : T|B)
         * @throws StoreException|LockLostException
         */
        public function trySynchronized(callable $section, ?callable $busy = null): mixed;

        /**
         * Takes the lock until release(), reset(), or the end of this Fiber or request.
         *
         * @param float|null $wait Overrides the constructor's. 0 is one attempt, INF is for ever.
         * @throws TimeoutException|DeadlockException|StoreException
         * @throws LockLostException This owner has a lost hold on the key that it has not released.
         */
        public function acquire(?float $wait = null): void;

        /**
         * Like acquire(), but false if the lock stays busy. An outage is never "busy".
         *
         * @throws StoreException|LockLostException
         */
        public function tryAcquire(float $wait = 0.0): bool;

        /**
         * Undoes one acquire(). The last one frees the key.
         *
         * @throws NotHeldException
         * @throws LockLostException The hold had ended. It is undone all the same.
         */
        public function release(): void;

        /** Whether this request and Fiber hold the key, and the lease is good. No round trip. */
        public function isHeld(): bool;

        /**
         * Throws unless isHeld(). No round trip.
         *
         * @throws NotHeldException|LockLostException
         */
        public function assertHeld(): void;

        /**
         * How many times this owner has entered the lock, or how many permits it has.
         * 0 unless isHeld(). No round trip.
         *
         * @return int<0, max>
         */
        public function holdCount(): int;

        /** How long the hold would last if it were never renewed again; 0.0 unless isHeld(). */
        public function remaining(): float;

        /**
         * A number that is larger for each later grant of the key. A resource that remembers the
         * largest it has seen can refuse the writes of a holder that was overtaken.
         *
         * @param string|null $key One of this lock's keys. A lock on several needs it.
         * @return positive-int
         * @throws NotHeldException|LockLostException
         * @throws StoreException Only on a quorum, where a hold's first call asks the store.
         */
        public function fence(?string $key = null): int;

        /**
         * Makes the hold last at least `$ttl` from now. It never shortens it, nor passes `$maxHold`.
         *
         * @throws NotHeldException|LockLostException|StoreException|UnsupportedException
         */
        public function extend(float $ttl): void;

        /**
         * Asks the store who holds this lock's keys, in any process, and how many wait for them.
         *
         * @return array{
         *     holders: list<array{
         *         key: string,
         *         owner: string,
         *         host: string|null,
         *         pid: int|null,
         *         count: int,
         *         remaining: float|null,
         *         mode: 'exclusive'|'shared'|'permit',
         *         lease: bool,
         *     }>,
         *     waiters: int,
         * }
         * @throws StoreException
         */
        public function inspect(): array;

        /**
         * Ends every hold on this lock's keys, and says whether there was one. The next holder
         * starts at once, but the old one learns of its loss only at its next renewal.
         *
         * @throws StoreException
         */
        public function forceRelease(): bool;
    }

    /**
     * A hold by a named owner that outlives the request. It is not counted, renewed or released by
     * itself. Any object for the same store, key and owner, in any process, stands for the same hold.
     */
    final class Lease
    {
        /**
         * Does no I/O.
         *
         * @param float $ttl How long a hold lasts. INF is for ever.
         * @param string|null $owner 1 to 255 bytes. Default: a new random name.
         * @throws \ValueError|UnsupportedException
         */
        public function __construct(
            string $key,
            float $ttl,
            ?string $owner = null,
            #[\SensitiveParameter] ?string $dsn = null,
        ) {
        }

        /** The name to give to the process that is to release or take over the hold. */
        public function owner(): string
        {
        }

        /**
         * False if the key stays busy, also when this owner is the one who has it.
         *
         * @throws StoreException|UnsupportedException
         */
        public function tryAcquire(float $wait = 0.0): bool
        {
        }

        /**
         * Like tryAcquire(), but as one of many readers.
         *
         * @throws StoreException|UnsupportedException
         */
        public function tryAcquireShared(float $wait = 0.0): bool
        {
        }

        /**
         * Makes the hold exclusive, for this object's ttl. False if there is none, or if there
         * are other readers; the share then stays.
         *
         * @throws StoreException|UnsupportedException
         */
        public function promote(): bool
        {
        }

        /**
         * Makes the hold shared, for this object's ttl. False if there is none.
         *
         * @throws StoreException|UnsupportedException
         */
        public function demote(): bool
        {
        }

        /**
         * Sets the time left, also to less than it was, or to INF. False if there is no hold.
         *
         * @throws StoreException|UnsupportedException
         */
        public function extend(float $ttl): bool
        {
        }

        /**
         * False if there was no hold.
         *
         * @throws StoreException
         */
        public function release(): bool
        {
        }

        /**
         * Asks the store.
         *
         * @throws StoreException
         */
        public function isHeld(): bool
        {
        }

        /**
         * Asks the store.
         *
         * @return positive-int
         * @throws NotHeldException|StoreException
         */
        public function fence(): int
        {
        }

        /**
         * Takes the hold over, which only one caller can; renews it while the section runs, as
         * DistLock does with distlock.ttl; and releases it. Meanwhile this object's isHeld(), fence()
         * and extend() act as DistLock's do, and its release() gives false.
         *
         * @template T
         * @param (callable(): T)|(callable(self): T) $section
         * @return T
         * @throws NotHeldException|StoreException The section did not run.
         * @throws LockLostException
         */
        public function synchronized(callable $section): mixed
        {
        }
    }

    /** The parent of this namespace's exceptions. Interrupted is an Error instead. */
    class LockException extends \RuntimeException
    {
        /** @param list<string> $keys */
        public function __construct(
            string $message = '',
            int $code = 0,
            ?\Throwable $previous = null,
            array $keys = [],
        ) {
        }

        /**
         * The keys of the lock that threw.
         *
         * @return list<string>
         */
        public function getKeys(): array
        {
        }
    }

    /** The hold ended before its release. getPrevious() is what the section threw, if it did. */
    class LockLostException extends LockException
    {
        /** @param list<string> $keys */
        public function __construct(
            string $message = '',
            int $code = 0,
            ?\Throwable $previous = null,
            array $keys = [],
            bool $sectionCompleted = false,
            mixed $result = null,
        ) {
        }

        /** Whether the section returned. */
        public function sectionCompleted(): bool
        {
        }

        /** What the section returned. */
        public function getResult(): mixed
        {
        }
    }

    /**
     * Thrown inside a section whose lock is lost, and again each second until the section ends.
     * synchronized() turns it into LockLostException. Catch it only to clean up, and rethrow it.
     */
    class Interrupted extends \Error
    {
        /** Whether it came from DistLock::uninterruptible() after the step had returned. */
        public function stepCompleted(): bool
        {
        }

        /** What that step returned. */
        public function getResult(): mixed
        {
        }
    }

    /** The wait ran out. */
    class TimeoutException extends LockException
    {
    }

    /** The store cannot be reached, or refuses. */
    class StoreException extends LockException
    {
    }

    /** The wait could never end, because this thread holds the key: in another Fiber, or as another kind. */
    class DeadlockException extends LockException
    {
    }

    /** This request and Fiber do not hold the lock. */
    class NotHeldException extends LockException
    {
    }

    /** The store cannot keep what was asked. */
    class UnsupportedException extends LockException
    {
    }
}

namespace {
    /** A lock that is known to every process that uses the same store. */
    final class DistLock implements DistLock\Lock
    {
        /**
         * Does no I/O. Any object for the same store and key stands for the same lock.
         *
         * @param string|array<string> $key 1 to 1,024 bytes, compared exactly. A list of up to 1,024
         *     takes all of its keys or none.
         * @param float|null $ttl The lease: how long a killed holder blocks others. Default: distlock.ttl.
         * @param float|null $wait 0 is one attempt, INF is for ever. Default: distlock.wait.
         * @param string|null $dsn Default: distlock.dsn, else DISTLOCK_DSN.
         * @param bool $renew False makes the lease fixed.
         * @param float|null $maxHold The hold ends this long after the grant, renewed or not.
         * @param bool $interrupt False lets a section run on after the loss of this lock.
         * @param bool $confirm False makes a release on Redis return without its answer. A key that
         *     vanished since the last renewal then goes unreported.
         * @throws ValueError An argument, a setting or the DSN is wrong, or there is no DSN.
         * @throws DistLock\UnsupportedException
         */
        public function __construct(
            string|array $key,
            ?float $ttl = null,
            ?float $wait = null,
            #[\SensitiveParameter] ?string $dsn = null,
            bool $renew = true,
            ?float $maxHold = null,
            bool $interrupt = true,
            bool $confirm = true,
        ) {
        }

        /**
         * The readers' side of `new DistLock($key)`: many readers, or one writer.
         *
         * @throws ValueError|DistLock\UnsupportedException
         */
        public static function shared(
            string $key,
            ?float $ttl = null,
            ?float $wait = null,
            #[\SensitiveParameter] ?string $dsn = null,
            bool $renew = true,
            ?float $maxHold = null,
            bool $interrupt = true,
            bool $confirm = true,
        ): DistLock {
        }

        /**
         * At most `$permits` holders; where callers disagree, the lowest number applies. It does
         * not re-enter: each acquire takes a permit.
         *
         * @throws ValueError|DistLock\UnsupportedException
         */
        public static function semaphore(
            string $key,
            int $permits,
            ?float $ttl = null,
            ?float $wait = null,
            #[\SensitiveParameter] ?string $dsn = null,
            bool $renew = true,
            ?float $maxHold = null,
            bool $interrupt = true,
            bool $confirm = true,
        ): DistLock {
        }

        /**
         * @template T
         * @param (callable(): T)|(callable(static): T) $section
         * @return T
         */
        public function synchronized(callable $section): mixed
        {
        }

        /**
         * @template T
         * @template B
         * @param (callable(): T)|(callable(static): T) $section
         * @param (callable(): B)|(callable(static): B)|null $busy
         * @return ($busy is null ? T|null : T|B)
         */
        public function trySynchronized(callable $section, ?callable $busy = null): mixed
        {
        }

        /** {@inheritDoc} */
        public function acquire(?float $wait = null): void
        {
        }

        /** {@inheritDoc} */
        public function tryAcquire(float $wait = 0.0): bool
        {
        }

        /** {@inheritDoc} */
        public function release(): void
        {
        }

        /** {@inheritDoc} */
        public function isHeld(): bool
        {
        }

        /** {@inheritDoc} */
        public function assertHeld(): void
        {
        }

        /** {@inheritDoc} */
        public function holdCount(): int
        {
        }

        /** {@inheritDoc} */
        public function remaining(): float
        {
        }

        /** {@inheritDoc} */
        public function fence(?string $key = null): int
        {
        }

        /** {@inheritDoc} */
        public function extend(float $ttl): void
        {
        }

        /** {@inheritDoc} */
        public function inspect(): array
        {
        }

        /** {@inheritDoc} */
        public function forceRelease(): bool
        {
        }

        /**
         * Runs a step that must not be cut in two, such as a charge and its record. An interruption
         * that is due comes before the step starts, and one that falls due during it, when it ends.
         *
         * @template T
         * @param callable(): T $step
         * @return T
         */
        public static function uninterruptible(callable $step): mixed
        {
        }

        /**
         * Marks the start of a job, for reset().
         *
         * @return positive-int
         */
        public static function checkpoint(): int
        {
        }

        /**
         * Releases every hold and becomes a new owner. Call it between a long-lived worker's jobs.
         *
         * @param int $since A checkpoint(): releases only what this Fiber has taken with acquire()
         *     since then, so that a lock around the worker itself stays.
         */
        public static function reset(int $since = 0): void
        {
        }

        /**
         * The keys that any process holds now, sorted. It asks the store about each.
         *
         * @param string|null $dsn Default: distlock.dsn, else DISTLOCK_DSN.
         * @return list<string>
         * @throws ValueError|DistLock\StoreException
         */
        public static function keys(#[\SensitiveParameter] ?string $dsn = null): array
        {
        }

        /**
         * A sentence for each thing that is unsafe about the store. One for a check that the server
         * refuses starts with "Not checked:".
         *
         * @param string|null $dsn Default: distlock.dsn, else DISTLOCK_DSN.
         * @return list<string>
         * @throws ValueError|DistLock\StoreException
         */
        public static function diagnose(#[\SensitiveParameter] ?string $dsn = null): array
        {
        }

        /** Prometheus text, summed over all processes forked from one, such as an FPM master's. */
        public static function metrics(): string
        {
        }

        /**
         * Sets this request's one listener. It is an owner of its own, and what it throws is logged.
         *
         * @param null|callable(array{
         *     type: 'waiting'|'acquired'|'released'|'timed_out'|'lost'|'store_error'|'release_failed'|'held_long',
         *     key: string,
         *     store: string,
         *     owner: string,
         *     fence: int|null,
         *     waited: float|null,
         *     held: float|null,
         *     cause: string|null,
         * }): mixed $listener
         */
        public static function onEvent(?callable $listener): void
        {
        }
    }
}
