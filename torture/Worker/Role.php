<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

enum Role: string
{
    /** Contends for a few keys, in sections of a millisecond at most. */
    case Quick = 'quick';
    /** Keeps one key for several leases at a time, so that a fault finds it in a section. */
    case Slow = 'slow';
    /** Waits for a slow worker's key, to begin the moment that the store lets it. */
    case Rival = 'rival';
}
