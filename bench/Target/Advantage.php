<?php

declare(strict_types=1);

namespace DistLock\Bench\Target;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Metric;
use DistLock\Bench\Results;

/** A figure must be some factor better than another contender's. */
final class Advantage implements Target
{
    /**
     * @param class-string<Contender>|null $over null for the best peer
     * @param class-string<Contender>|null $of null for the suite's first subject
     */
    public function __construct(
        private readonly Metric $metric,
        private readonly float $factor,
        private readonly ?string $over = null,
        private readonly ?string $of = null,
    ) {
    }

    public function judge(Contender $subject, Results $results): ?Verdict
    {
        $other = $this->over === null ? $results->bestPeer($this->metric) : $results->find($this->over);
        $subject = $this->of === null ? $subject : $results->find($this->of);
        if ($subject === null || $other === null) {
            return null;
        }
        $advantage = $results->advantage($subject, $other, $this->metric);
        $rival = $this->over === null ? "the best peer ({$other->name()})" : $other->name();
        [$comparison, $measured] = match (true) {
            $this->metric->higherIsBetter() => ["{$this->factor}x that of", $advantage],
            $this->factor > 1 => ["{$this->factor}x lower than", $advantage],
            default => ['at most ' . round(1 / $this->factor, 2) . 'x that of', fdiv(1, $advantage)],
        };

        return new Verdict(
            ($this->of === null ? '' : "{$subject->name()}, ") . "{$this->metric->value}: $comparison $rival",
            // Two decimals could not show which side of a 1% margin it is on.
            number_format($measured, abs($measured - 1) < 0.05 ? 3 : 2) . 'x',
            $advantage >= $this->factor,
        );
    }
}
