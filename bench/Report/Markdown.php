<?php

declare(strict_types=1);

namespace DistLock\Bench\Report;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Metric;
use DistLock\Bench\Results;
use DistLock\Bench\Workload\Workload;

final class Markdown
{
    public const RATIO = 'Ratio to the best peer';
    public const MET = 'met';
    public const MISSED = '**missed**';

    public static function section(Workload $workload, Results $results): string
    {
        $summary = $results->rounds > 1 ? "Medians of $results->rounds rounds." : 'One round.';
        $blocks = [
            "### {$workload->title()}\n",
            "{$workload->method()} $summary\n",
            self::figures($results),
            self::verdicts($workload, $results),
        ];

        return implode("\n", array_filter($blocks));
    }

    private static function figures(Results $results): string
    {
        $metrics = $results->metrics();
        $rows = [];
        foreach ($results->contenders as $contender) {
            $figure = static fn (Metric $metric): string => $metric->format($results->figure($contender, $metric));
            $rows[] = [$contender->name(), ...array_map($figure, $metrics)];
        }

        $subject = $results->subject();
        if ($subject !== null && $results->bestPeer($metrics[0]) !== null) {
            $ratio = static fn (Metric $metric): string => self::ratioToBestPeer($subject, $metric, $results);
            $rows[] = [self::RATIO, ...array_map($ratio, $metrics)];
        }

        $labels = array_map(static fn (Metric $metric): string => $metric->value, $metrics);

        return self::table(['Lock', ...$labels], $rows);
    }

    private static function ratioToBestPeer(Contender $subject, Metric $metric, Results $results): string
    {
        $peer = $results->bestPeer($metric);
        $advantage = $peer === null ? NAN : $results->advantage($subject, $peer, $metric);

        return is_finite($advantage) ? sprintf('%.2fx', $advantage) : 'n/a';
    }

    private static function verdicts(Workload $workload, Results $results): string
    {
        $subject = $results->subject();
        $rows = [];
        foreach ($workload->targets as $target) {
            $verdict = $subject === null ? null : $target->judge($subject, $results);
            if ($verdict !== null) {
                $rows[] = [$verdict->goal, $verdict->measured, $verdict->met ? self::MET : self::MISSED];
            }
        }

        return $rows === [] ? '' : self::table(['Target', 'Measured', 'Verdict'], $rows);
    }

    /**
     * @param list<string> $header
     * @param list<list<string>> $rows
     */
    private static function table(array $header, array $rows): string
    {
        $rule = '|---' . str_repeat('|--:', max(0, count($header) - 1)) . "|\n";

        return self::row($header) . $rule . implode('', array_map(self::row(...), $rows));
    }

    /** @param list<string> $cells */
    private static function row(array $cells): string
    {
        return '| ' . implode(' | ', $cells) . " |\n";
    }
}
