<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\NoLock;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Process\Footprint;
use DistLock\Bench\Web\Site;

final class WorkerMemory extends WebWorkload
{
    private const REQUESTS = 100_000;

    public function title(): string
    {
        return 'A worker after ' . number_format(self::REQUESTS) . ' requests';
    }

    public function method(): string
    {
        return "Each request locks a new key. The FPM worker's resident set is read after the first tenth of them and "
            . 'at the end, and set against that of a worker without the extension. Private pages leave out the '
            . 'code that a second worker shares, as in a pool.';
    }

    public function rounds(): int
    {
        return 1;
    }

    public function admits(Contender $contender): bool
    {
        return $contender instanceof Extension;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $tenth = (int) ceil(self::REQUESTS * $scale / 10);
        $pool = $this->site->pool($contender);
        $worker = Site::worker($pool);
        $this->site->visit($pool, $contender, $tenth);
        $warm = Footprint::residentKilobytes($worker);
        $this->site->visit($pool, $contender, 9 * $tenth);
        $growth = Footprint::residentKilobytes($worker) - $warm;

        [$sibling, $plain] = [$this->site->pool($contender), $this->site->pool(new NoLock())];
        $this->site->visit($sibling, $contender, $tenth);
        $this->site->visit($plain, new NoLock(), $tenth);
        $other = Site::worker($plain);
        $added = Footprint::residentKilobytes($worker) - Footprint::residentKilobytes($other);
        $private = Footprint::privateKilobytes($worker) - Footprint::privateKilobytes($other);

        return (new Measurement())
            ->with(Metric::WarmMemory, $warm)
            ->with(Metric::MemoryGrowth, $growth)
            ->with(Metric::AddedMemory, $added)
            ->with(Metric::PrivateMemory, $private);
    }
}
