<?php

declare(strict_types=1);

namespace DistLock\Bench\Target;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Metric;
use DistLock\Bench\Results;

/** A figure, as it is printed, must be no worse than a fixed value. */
final class Limit implements Target
{
    public function __construct(private readonly Metric $metric, private readonly float $limit)
    {
    }

    public function judge(Contender $subject, Results $results): Verdict
    {
        $value = round($results->figure($subject, $this->metric), $this->metric->decimals());
        $isFloor = $this->metric->higherIsBetter();

        return new Verdict(
            sprintf('%s: at %s %s', $this->metric->value, $isFloor ? 'least' : 'most', $this->limit),
            $this->metric->format($value),
            $isFloor ? $value >= $this->limit : $value <= $this->limit,
        );
    }
}
