<?php

declare(strict_types=1);

namespace DistLock\Torture\Check;

use DistLock\Torture\History\Aftermath;
use DistLock\Torture\History\Section;
use Generator;

/** Holds a history against every rule. */
final class Checker
{
    /** @var list<Timeline> */
    private readonly array $timelines;

    /** @param list<Section> $sections */
    public function __construct(private readonly array $sections, private readonly Aftermath $aftermath)
    {
        $this->timelines = Timeline::ofEachKey($sections);
    }

    /** @return list<Violation> */
    public function violations(): array
    {
        return [...$this->checkSections(), ...$this->checkAftermath()];
    }

    /** The most steps that a holder took after its successor began. */
    public function mostLateSteps(): int
    {
        return max([0, ...array_merge(...array_map(Interruption::lateSteps(...), $this->timelines))]);
    }

    /** @return Generator<int, Violation> */
    private function checkSections(): Generator
    {
        foreach ($this->timelines as $timeline) {
            yield from Exclusion::check($timeline);
            yield from Interruption::check($timeline);
            yield from Fencing::check($timeline);
        }
        foreach ($this->sections as $section) {
            if ($section->wasRefused && $section->succeeded()) {
                yield new Violation(Rule::RefusedSuccess, (string) $section);
            }
        }
    }

    /** @return Generator<int, Violation> */
    private function checkAftermath(): Generator
    {
        $found = $this->aftermath;
        foreach (array_filter($found->lostUpdates) as $key => $count) {
            yield new Violation(Rule::LostUpdate, "$count on $key");
        }
        foreach ($found->blockedKeys as $key) {
            yield new Violation(Rule::Blocked, $key);
        }
        foreach ($found->leftNames as $name) {
            yield new Violation(Rule::LeftInStore, $name);
        }
        foreach ($found->footprints as $worker => $footprint) {
            if ($footprint->exceeds($found->allowance)) {
                yield new Violation(Rule::LeftInWorker, "$worker has $footprint, and may have $found->allowance");
            }
        }
        foreach ($found->breakdowns as $lastWords) {
            yield new Violation(Rule::Breakdown, $lastWords);
        }
    }
}
