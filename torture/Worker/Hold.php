<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

use Closure;

/** What a section can ask its lock. */
final class Hold
{
    /**
     * @param Closure(string): int $fence throws if the hold is gone
     * @param Closure(): bool $isHeld
     */
    public function __construct(public readonly Closure $fence, public readonly Closure $isHeld)
    {
    }
}
