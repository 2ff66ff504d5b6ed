<?php

declare(strict_types=1);

namespace DistLock\Torture;

use DistLock\Torture\Check\Checker;
use DistLock\Torture\Check\Rule;
use DistLock\Torture\Check\Violation;
use DistLock\Torture\History\Outcome;
use DistLock\Torture\History\Section;
use DistLock\Torture\Store\Catalogue;

/** What one store's run came to. */
final class Report
{
    /**
     * @param list<string> $faults
     * @param array<string, int> $successes by kind
     * @param int $interrupted the failures that were stopped while they ran PHP code
     * @param list<Violation> $violations
     */
    private function __construct(
        public readonly Catalogue $store,
        public readonly array $faults,
        public readonly int $sections,
        public readonly array $successes,
        public readonly int $killed,
        public readonly int $interrupted,
        public readonly int $mostLateSteps,
        public readonly array $violations,
    ) {
    }

    /**
     * @param list<string> $faults
     * @param list<Section> $sections
     */
    public static function of(Catalogue $store, array $faults, array $sections, Checker $checker): self
    {
        $successes = [];
        $killed = $interrupted = 0;
        foreach ($sections as $section) {
            if ($section->succeeded()) {
                $successes[$section->kind->value] = ($successes[$section->kind->value] ?? 0) + 1;
            }
            $killed += (int) ($section->outcome === Outcome::Killed);
            $interrupted += (int) ($section->steps !== [] && $section->end === 0.0);
        }
        [$lateSteps, $violations] = [$checker->mostLateSteps(), $checker->violations()];

        return new self($store, $faults, count($sections), $successes, $killed, $interrupted, $lateSteps, $violations);
    }

    public function failures(): int
    {
        return $this->sections - array_sum($this->successes) - $this->killed;
    }

    /** @return list<Violation> */
    public function violationsOf(Rule $rule): array
    {
        return array_values(array_filter($this->violations, static fn (Violation $it): bool => $it->rule === $rule));
    }

    /** The control must be caught, and no other store may be. */
    public function isAsExpected(): bool
    {
        return $this->store === Catalogue::Control
            ? $this->violationsOf(Rule::Overlap) !== []
            : $this->violations === [];
    }
}
