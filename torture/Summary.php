<?php

declare(strict_types=1);

namespace DistLock\Torture;

use DistLock\Torture\Check\Rule;
use DistLock\Torture\Store\Catalogue;

/** Reports as a Markdown table. */
final class Summary
{
    private const COLUMNS = ['Faults', 'Sections', 'Failed', 'Killed', 'Interrupted', 'Late steps', 'Violations'];

    public static function header(): string
    {
        return self::line('Store', self::COLUMNS) . self::line('---', array_fill(0, count(self::COLUMNS), '--:'));
    }

    public static function row(Report $report): string
    {
        return self::sum($report->store->value, [$report]);
    }

    /** @param list<Report> $reports */
    public static function total(array $reports): string
    {
        $isReal = static fn (Report $report): bool => $report->store !== Catalogue::Control;

        return self::sum('distlock', array_values(array_filter($reports, $isReal)));
    }

    /** For each rule that was broken: how often, and the first evidence. */
    public static function findings(Report $report): string
    {
        $text = '';
        foreach (Rule::cases() as $rule) {
            $found = $report->violationsOf($rule);
            if ($found !== []) {
                $text .= "\n{$report->store->value}, " . count($found) . " times: $found[0]\n";
            }
        }

        return $text === '' && !$report->isAsExpected() ? "\nThe checker did not catch the control.\n" : $text;
    }

    /** @param list<Report> $reports */
    private static function sum(string $name, array $reports): string
    {
        $figures = [
            array_sum(array_map(static fn (Report $it): int => count($it->faults), $reports)),
            array_sum(array_map(static fn (Report $it): int => $it->sections, $reports)),
            array_sum(array_map(static fn (Report $it): int => $it->failures(), $reports)),
            array_sum(array_map(static fn (Report $it): int => $it->killed, $reports)),
            array_sum(array_map(static fn (Report $it): int => $it->interrupted, $reports)),
            max([0, ...array_map(static fn (Report $it): int => $it->mostLateSteps, $reports)]),
            array_sum(array_map(static fn (Report $it): int => count($it->violations), $reports)),
        ];

        return self::line($name, array_map(static fn (int $figure): string => number_format($figure), $figures));
    }

    /** @param list<string> $cells */
    private static function line(string $name, array $cells): string
    {
        $pad = static fn (string $cell): string => sprintf(' %11s |', $cell);

        return sprintf("| %-10s |%s\n", $name, implode('', array_map($pad, $cells)));
    }
}
