<?php

declare(strict_types=1);

namespace DistLock\Torture;

use DistLock\Torture\Store\Catalogue;

/** What to do to one store. */
final class Plan
{
    /**
     * @param int $workers how many quick ones, beside the slow ones and their rivals
     * @param string|null $keep a directory for the journals and logs of a run that breaks a rule
     */
    public function __construct(
        public readonly Catalogue $store,
        public readonly int $seed,
        public readonly int $faults,
        public readonly int $workers,
        public readonly ?string $keep = null,
    ) {
    }
}
