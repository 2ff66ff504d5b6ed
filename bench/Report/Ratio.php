<?php

declare(strict_types=1);

namespace DistLock\Bench\Report;

/** How many times better distlock did than the best peer. */
final class Ratio
{
    public function __construct(
        public readonly string $suite,
        public readonly string $workload,
        public readonly float $value,
    ) {
    }
}
