<?php

declare(strict_types=1);

namespace DistLock\Torture;

use DistLock\Support\Clock;
use DistLock\Support\Parcel;
use DistLock\Support\Php;
use DistLock\Support\Process;
use Generator;

/** Runs plans side by side, each in a process of its own. A trial mostly waits for its faults to pass. */
final class Trials
{
    /**
     * @param list<Plan> $plans
     * @return Generator<int, Report|string> as they end; a string says why one could not be run
     */
    public static function run(array $plans, int $jobs): Generator
    {
        $running = [];
        $next = 0;
        while ($next < count($plans) || $running !== []) {
            for (; $next < count($plans) && count($running) < $jobs; $next++) {
                $arguments = [__DIR__ . '/bin/trial.php', Parcel::wrap($plans[$next])];
                $running[$next] = new Process(Php::command($arguments, ['memory_limit' => '-1']));
            }
            Clock::sleep(0.1);
            foreach ($running as $index => $process) {
                // Reading keeps the pipe from filling.
                $process->output();
                if (!$process->isRunning()) {
                    unset($running[$index]);
                    yield self::reportOf($process) ?? "{$plans[$index]->store->value} failed: {$process->output()}";
                }
            }
        }
    }

    private static function reportOf(Process $process): ?Report
    {
        /** @var Report|false $report */
        $report = $process->wait() === 0 ? @Parcel::unwrap($process->output()) : false;

        return $report ?: null;
    }
}
