<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use DateTimeInterface;
use Illuminate\Console\Scheduling\CacheSchedulingMutex;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\SchedulingMutex as Contract;

/** The scheduler's onOneServer(). Nobody releases the hold: it marks that minute as taken. */
final class SchedulingMutex extends Mutex implements Contract
{
    private const SECONDS = 3600.0;

    public function create(Event $event, DateTimeInterface $time): bool
    {
        return ($this->old()?->create($event, $time) ?? true) && ($this->lockOf($event, $time)?->acquire() ?? true);
    }

    public function exists(Event $event, DateTimeInterface $time): bool
    {
        return ($this->old()?->exists($event, $time) ?? false) || ($this->lockOf($event, $time)?->isLocked() ?? false);
    }

    private function lockOf(Event $event, DateTimeInterface $time): ?CacheLock
    {
        return $this->lock($event->mutexName() . $time->format('Hi'), self::SECONDS);
    }

    private function old(): ?CacheSchedulingMutex
    {
        return $this->beside(new CacheSchedulingMutex($this->cache));
    }
}
