<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Workload\Workload;

/** One store, the locks that can use it, and the workloads with their targets there. */
interface Suite
{
    /** The store's name and version. */
    public function store(): string;

    /** @return array<string, Contender> by their names on the command line */
    public function contenders(): array;

    /** @return array<string, Workload> by their names on the command line */
    public function workloads(): array;
}
