<?php

declare(strict_types=1);

namespace DistLock\Torture\Check;

final class Violation
{
    public function __construct(public readonly Rule $rule, public readonly string $evidence)
    {
    }

    public function __toString(): string
    {
        return "{$this->rule->value}: $this->evidence";
    }
}
