<?php

declare(strict_types=1);

namespace DistLock\Torture\Check;

use DistLock\Torture\History\Mode;
use DistLock\Torture\History\Section;
use Generator;

/** No section begins while the lock vouches for one that conflicts with it. There is no tolerance. */
final class Exclusion
{
    /** @return Generator<int, Violation> */
    public static function check(Timeline $timeline): Generator
    {
        $holders = [];
        foreach ($timeline->sections as $section) {
            $holders = array_filter($holders, static fn (Section $it): bool => $it->heldUntil() > $section->start);
            foreach (array_filter($holders, $section->conflictsWith(...)) as $holder) {
                $rule = $holder->succeeded() && $section->succeeded() ? Rule::Overlap : Rule::StaleHold;
                yield $timeline->violation($rule, $holder, $section);
            }
            $holders[] = $section;
            $permits = array_filter($holders, static fn (Section $it): bool => $it->kind->mode() === Mode::Permit);
            if ($section->kind->mode() === Mode::Permit && count($permits) > Mode::PERMITS) {
                yield $timeline->violation(Rule::Permits, ...$permits);
            }
        }
    }
}
