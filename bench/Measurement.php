<?php

declare(strict_types=1);

namespace DistLock\Bench;

/** The figures of one contender in one round. */
final class Measurement
{
    /** @var array<string, float> */
    private array $values = [];

    public function with(Metric $metric, float $value): self
    {
        $measurement = clone $this;
        $measurement->values[$metric->value] = $value;

        return $measurement;
    }

    public function value(Metric $metric): float
    {
        return $this->values[$metric->value];
    }

    /** @return list<Metric> */
    public function metrics(): array
    {
        return array_map(Metric::from(...), array_keys($this->values));
    }
}
