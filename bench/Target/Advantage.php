<?php

declare(strict_types=1);

namespace DistLock\Bench\Target;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Metric;
use DistLock\Bench\Results;

/** A figure must be some factor better than another contender's. */
final class Advantage implements Target
{
    /** @param class-string<Contender>|null $over null for the best peer */
    public function __construct(
        private readonly Metric $metric,
        private readonly float $factor,
        private readonly ?string $over = null,
    ) {
    }

    public function judge(Contender $subject, Results $results): ?Verdict
    {
        $other = $this->over === null ? $results->bestPeer($this->metric) : $results->find($this->over);
        if ($other === null) {
            return null;
        }
        $advantage = $results->advantage($subject, $other, $this->metric);
        $comparison = $this->metric->higherIsBetter() ? 'that of' : 'lower than';
        $rival = $this->over === null ? "the best peer ({$other->name()})" : $other->name();

        return new Verdict(
            "{$this->metric->value}: {$this->factor}x $comparison $rival",
            sprintf('%.2fx', $advantage),
            $advantage >= $this->factor,
        );
    }
}
