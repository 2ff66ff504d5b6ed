<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use Illuminate\Console\Scheduling\CacheEventMutex;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\EventMutex as Contract;

/** The scheduler's withoutOverlapping(). The hold outlives schedule:run, as a background task does. */
final class EventMutex extends Mutex implements Contract
{
    public function create(Event $event): bool
    {
        $old = $this->old();
        if ($old !== null && !$old->create($event)) {
            return false;
        }
        $isCreated = false;
        try {
            return $isCreated = $this->lockOf($event)?->acquire() ?? true;
        } finally {
            if (!$isCreated) {
                $old?->forget($event);
            }
        }
    }

    public function exists(Event $event): bool
    {
        return ($this->old()?->exists($event) ?? false) || ($this->lockOf($event)?->isLocked() ?? false);
    }

    public function forget(Event $event): void
    {
        $this->lockOf($event)?->forceRelease();
        $this->old()?->forget($event);
    }

    private function lockOf(Event $event): ?CacheLock
    {
        return $this->lock($event->mutexName(), (float) $event->expiresAt * 60);
    }

    private function old(): ?CacheEventMutex
    {
        return $this->beside(new CacheEventMutex($this->cache));
    }
}
