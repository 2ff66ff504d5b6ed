<?php

declare(strict_types=1);

namespace DistLock\Bench\Target;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Results;

/** A figure that distlock should reach. */
interface Target
{
    /** @return Verdict|null null when the contender to compare with did not run */
    public function judge(Contender $subject, Results $results): ?Verdict;
}
