<?php

declare(strict_types=1);

namespace DistLock\Torture\History;

enum Mode: string
{
    case Exclusive = 'exclusive';
    case Shared = 'shared';
    case Permit = 'permit';

    /** The size of every semaphore. */
    public const PERMITS = 2;

    public function conflictsWith(self $other): bool
    {
        return $this !== $other || $this === self::Exclusive;
    }
}
