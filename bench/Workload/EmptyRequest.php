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
use DistLock\Support\Fpm;

final class EmptyRequest extends WebWorkload
{
    private const REQUESTS = 50;
    // A process is faster or slower by about the 1% in question for its whole life, as its memory happens to lie.
    private const POOLS = 15;

    /** @var array<string, array<int, Fpm>> by contender */
    private array $pools = [];

    public function title(): string
    {
        return 'Loaded but unused';
    }

    public function method(): string
    {
        return 'An FPM worker serves a script that takes no lock ' . self::REQUESTS . ' times, with the extension and '
            . "without. The figure is the worker's CPU time for a request, in PHP and in the kernel. Each side has "
            . self::POOLS . ' workers, of which a round picks one.';
    }

    public function rounds(): int
    {
        return 1_001;
    }

    public function admits(Contender $contender): bool
    {
        return $contender instanceof Extension || $contender instanceof NoLock;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $pool = $this->pools[$contender->name()][mt_rand(1, self::POOLS)] ??= $this->site->pool($contender);
        $worker = Site::worker($pool);
        $this->site->visit($pool, new NoLock(), 5);
        $before = Footprint::threadSeconds($worker);
        $this->site->visit($pool, new NoLock(), self::REQUESTS);
        $used = Footprint::threadSeconds($worker) - $before;

        return (new Measurement())->with(Metric::ClientCpu, 1e6 * $used / self::REQUESTS);
    }
}
