<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Role;
use DistLock\Bench\Measurement;
use DistLock\Bench\Target\Target;

abstract class Workload
{
    /** @param list<Target> $targets they differ from store to store */
    public function __construct(public readonly array $targets)
    {
    }

    abstract public function title(): string;

    /** What a round does, for the report. */
    abstract public function method(): string;

    /** Runs one round, at $scale times its usual length. */
    abstract public function measure(Contender $contender, float $scale): Measurement;

    public function rounds(): int
    {
        return 5;
    }

    public function admits(Contender $contender): bool
    {
        return $contender->role() !== Role::Baseline;
    }
}
