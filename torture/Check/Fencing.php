<?php

declare(strict_types=1);

namespace DistLock\Torture\Check;

use DistLock\Torture\History\Section;
use Generator;

/**
 * Fences rise in the order of the grants, whatever became of the sections.
 *
 * Sections that conflict start in that order. Two readers need not, so one is known to be the later
 * only if it asked after the other had started.
 */
final class Fencing
{
    /** @return Generator<int, Violation> */
    public static function check(Timeline $timeline): Generator
    {
        $key = $timeline->key;
        /** @var array<string, list<Section>> $records for each mode, the sections that raised its highest fence */
        $records = [];
        foreach ($timeline->sections as $section) {
            $fence = $section->fences[$key];
            if ($fence === Section::NO_FENCE) {
                continue;
            }
            foreach ($records as $rising) {
                $earlier = self::lastGrantedBefore($section, $rising);
                if ($earlier !== null && $earlier->fences[$key] >= $fence) {
                    yield $timeline->violation(Rule::FenceOrder, $earlier, $section);
                }
            }
            // Or the loop's copy would make each append copy the list.
            unset($rising);
            $mode = $section->kind->mode()->value;
            $count = count($records[$mode] ?? []);
            if ($count === 0 || $fence > $records[$mode][$count - 1]->fences[$key]) {
                $records[$mode][] = $section;
            }
        }
    }

    /** @param list<Section> $started */
    private static function lastGrantedBefore(Section $section, array $started): ?Section
    {
        for ($index = count($started) - 1; $index >= 0; $index--) {
            if ($started[$index]->conflictsWith($section) || $started[$index]->start < $section->asked) {
                return $started[$index];
            }
        }

        return null;
    }
}
