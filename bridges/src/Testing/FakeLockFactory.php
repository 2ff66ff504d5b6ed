<?php

declare(strict_types=1);

namespace DistLock\Bridge\Testing;

use DistLock\Bridge\DistLockFactory;
use DistLock\Bridge\LockFactory;
use DistLock\Bridge\Options;
use DistLock\Lock;

/** Locks in memory for unit tests. They never wait and never expire, and can play a busy, lost or failing lock. */
final class FakeLockFactory implements LockFactory
{
    /** Refuses bad arguments as production would. Making a lock does no I/O, and none of its locks is used. */
    private readonly DistLockFactory $checker;
    private readonly FakeStore $store;

    public function __construct()
    {
        $this->checker = new DistLockFactory('redis:///dev/null');
        $this->store = new FakeStore();
    }

    public function create(string|array $key, Options $options = new Options()): Lock
    {
        $this->checker->create($key, $options);

        return new FakeLock($this->store, array_values(array_unique((array) $key)), 'exclusive', $options);
    }

    public function shared(string $key, Options $options = new Options()): Lock
    {
        $this->checker->shared($key, $options);

        return new FakeLock($this->store, [$key], 'shared', $options);
    }

    public function semaphore(string $key, int $permits, Options $options = new Options()): Lock
    {
        $this->checker->semaphore($key, $permits, $options);

        return new FakeLock($this->store, [$key], 'permit', $options, $permits);
    }

    /** Another process holds the key from now on, or no longer. */
    public function busy(string $key, bool $isBusy = true): void
    {
        $this->store->busy[$key] = $isBusy;
    }

    /** The present hold on the key is lost; if there is none, the next one is, as soon as it begins. */
    public function lose(string $key): void
    {
        $this->store->lost[$key] = true;
    }

    /** The store cannot be reached from now on, or can be again. */
    public function outage(bool $isDown = true): void
    {
        $this->store->isDown = $isDown;
    }

    /** @return list<string> every key that was taken or re-entered, in order */
    public function acquired(): array
    {
        return $this->store->acquired;
    }

    /** @return list<string> the keys that have not been released */
    public function held(): array
    {
        return array_map(strval(...), array_keys($this->store->entries));
    }
}
