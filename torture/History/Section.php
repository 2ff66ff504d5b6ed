<?php

declare(strict_types=1);

namespace DistLock\Torture\History;

/**
 * One run of code under a lock. Times are on the machine's monotonic clock.
 *
 * The start is read before fence(), which throws without a hold. So the lock was held at every
 * recorded start, even by a worker that was frozen just after its grant.
 */
final class Section
{
    /** The fence of a lock that has none. */
    public const NO_FENCE = 0;

    /**
     * @param float $asked when the worker asked for the lock
     * @param array<string, int> $fences for each key
     * @param float $end for a success, when its code had all run
     * @param float $lastHeld the last time after which isHeld() was true
     * @param list<float> $steps for a long section that never asks its lock: when it last took steps
     *     of a millisecond while the extension's threads were asleep
     * @param bool $wasRefused whether a fenced counter turned it away
     */
    public function __construct(
        public readonly string $worker,
        public readonly Kind $kind,
        public readonly float $asked,
        public float $start = 0.0,
        public array $fences = [],
        public Outcome $outcome = Outcome::Killed,
        public float $end = 0.0,
        public float $lastHeld = 0.0,
        public array $steps = [],
        public bool $wasRefused = false,
    ) {
    }

    public function succeeded(): bool
    {
        return $this->outcome === Outcome::Success;
    }

    public function conflictsWith(self $other): bool
    {
        return $this->kind->mode()->conflictsWith($other->kind->mode());
    }

    /** The time until which the lock vouched for this section. */
    public function heldUntil(): float
    {
        return max($this->start, $this->succeeded() ? $this->end : $this->lastHeld);
    }

    public function __toString(): string
    {
        return sprintf(
            '[%s, %s, %.6f to %.6f, %s, fence %s]',
            $this->worker,
            $this->kind->value,
            $this->start,
            $this->heldUntil(),
            $this->outcome->value,
            implode('+', $this->fences),
        );
    }
}
