<?php

declare(strict_types=1);

namespace DistLock\Tests\Model;

/** Who may hold a key together. A mode is "exclusive", "shared", or a semaphore's number of permits. */
final class Modes
{
    /** @param array<string|int> $modes */
    public static function agree(array $modes): bool
    {
        return count($modes) === 1
            || array_values(array_unique($modes)) === ['shared']
            || (array_filter($modes, is_int(...)) === $modes && count($modes) <= min($modes));
    }
}
