<?php

declare(strict_types=1);

namespace DistLock\Torture;

use DistLock\Support\Process;
use DistLock\Support\TempDir;
use DistLock\Torture\Check\Checker;
use DistLock\Torture\Fault\Schedule;
use DistLock\Torture\History\Journal;
use DistLock\Torture\Worker\Crew;

/** One store's run: workers, faults, and then the checker. */
final class Trial
{
    public static function run(Plan $plan): Report
    {
        $directory = new TempDir();
        $store = $plan->store->start();
        $crew = new Crew($store, $plan, $directory->path);
        try {
            // Servers come first: stopping a directory would wait for a worker that is frozen in it.
            $lanes = [$store->serverFaults(), $store->linkFaults(), $crew->faults()];
            $dice = new Dice($plan->seed, 'schedule');
            $schedule = new Schedule($lanes, $store->awaitHealth(...), $store->lease, $dice, "$directory->path/faults");
            $faults = $schedule->run($plan->faults);
            $aftermath = (new Inquest($store, $crew, $directory->path))->hold();
        } finally {
            $crew->dismiss();
            $store->backend->shutDown();
        }

        $sections = Journal::readAll($directory->path);
        $report = Report::of($plan->store, $faults, $sections, new Checker($sections, $aftermath));
        if ($plan->keep !== null && !$report->isAsExpected()) {
            (new Process(['cp', '-rT', $directory->path, "$plan->keep/{$plan->store->value}-$plan->seed"]))->wait(60.0);
        }

        return $report;
    }
}
