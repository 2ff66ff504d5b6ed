<?php

declare(strict_types=1);

namespace DistLock\Bench\Process;

/** What a worker threw, without the trace, which cannot be serialized. */
final class Failure
{
    public function __construct(public readonly string $message)
    {
    }
}
