<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

use DistLock\Torture\History\Kind;

/** What a worker is told. */
final class Assignment
{
    /**
     * @param non-empty-list<string> $keys
     * @param list<Kind> $kinds
     * @param bool $isMortal whether the schedule may kill it; the others live to show leaks
     */
    public function __construct(
        public readonly Role $role,
        public readonly array $keys,
        public readonly array $kinds,
        public readonly Locker $locker,
        public readonly float $lease,
        public readonly bool $isMortal,
    ) {
    }
}
