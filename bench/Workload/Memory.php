<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Role;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Process\Footprint;
use DistLock\Bench\Process\Workers;

final class Memory extends Workload
{
    private const CYCLES = 1_000_000;

    public function title(): string
    {
        return 'Memory';
    }

    public function method(): string
    {
        return 'One process locks ' . number_format(self::CYCLES) . ' different keys, one after another. '
            . 'Its resident set is read after the first tenth of them and at the end.';
    }

    public function rounds(): int
    {
        return 1;
    }

    // The target is no comparison, and each peer would add minutes.
    public function admits(Contender $contender): bool
    {
        return $contender->role() === Role::Subject;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $cycles = (int) ceil(self::CYCLES * $scale);

        return Workers::run($contender, 1, static function () use ($contender, $cycles): Measurement {
            // The first reading pages in the code that reads.
            $warm = Footprint::residentKilobytes();
            for ($cycle = 0; $cycle < $cycles; $cycle++) {
                $contender->synchronized("order:$cycle", static fn (): bool => true);
                if ($cycle === intdiv($cycles, 10)) {
                    $warm = Footprint::residentKilobytes();
                }
            }
            $growth = Footprint::residentKilobytes() - $warm;

            return (new Measurement())->with(Metric::WarmMemory, $warm)->with(Metric::MemoryGrowth, $growth);
        })[0];
    }
}
