<?php

declare(strict_types=1);

namespace DistLock\Bench\Target;

final class Verdict
{
    public function __construct(
        public readonly string $goal,
        public readonly string $measured,
        public readonly bool $met,
    ) {
    }
}
