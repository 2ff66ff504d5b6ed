<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

enum Role: string
{
    /** Contends for a few keys, in sections of a millisecond at most, and hardly waits for one that is busy. */
    case Quick = 'quick';
    /** The same, but it queues, and so is there when a fault strikes a waiter or a lease runs out. */
    case Patient = 'patient';
    /** Keeps one key for several leases at a time, so that a fault finds it in a section. */
    case Slow = 'slow';
    /** Waits for a slow worker's key, to begin the moment that the store lets it. */
    case Rival = 'rival';
}
