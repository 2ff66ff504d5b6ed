<?php

declare(strict_types=1);

namespace DistLock\Bench\Store;

final class Usage
{
    public function __construct(public readonly int $roundTrips, public readonly float $cpuSeconds)
    {
    }

    public function since(self $earlier): self
    {
        return new self($this->roundTrips - $earlier->roundTrips, $this->cpuSeconds - $earlier->cpuSeconds);
    }
}
