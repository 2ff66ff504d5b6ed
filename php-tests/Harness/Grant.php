<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Lock;
use DistLock\Support\Clock;

/** What a process saw at the moment it got a lock. */
final class Grant
{
    public readonly float $at;
    public readonly int $fence;
    public readonly float $remaining;

    public function __construct(Lock $lock)
    {
        $this->at = Clock::now();
        $this->remaining = $lock->remaining();
        $this->fence = $lock->fence();
    }

    /** Waits for the lock, and releases it at once. */
    public static function of(Lock $lock): self
    {
        return $lock->synchronized(fn () => new self($lock));
    }
}
