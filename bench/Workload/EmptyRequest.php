<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\NoLock;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Statistics;
use DistLock\Support\TempDir;

final class EmptyRequest extends WebWorkload
{
    private const REQUESTS = 50;

    public function title(): string
    {
        return 'Loaded but unused';
    }

    public function method(): string
    {
        return 'An FPM worker serves a script that takes no lock, with and without the extension. A clock cannot '
            . "resolve 1%, so Valgrind counts the median request's instructions, in user space only, and its system "
            . 'calls. The only other shared extensions are OPcache, igbinary and phpredis.';
    }

    // The counts hardly vary.
    public function rounds(): int
    {
        return 1;
    }

    public function admits(Contender $contender): bool
    {
        return $contender instanceof Extension || $contender instanceof NoLock;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $dumps = new TempDir();
        $pool = $this->site->pool($contender, wrapper: [
            'valgrind',
            '--tool=callgrind',
            '--collect-systime=yes',
            '--dump-after=php_request_shutdown',
            "--callgrind-out-file=$dumps->path/%p",
        ]);
        $this->site->visit($pool, new NoLock(), self::REQUESTS);
        $pool->stop();

        [$instructions, $systemCalls] = [[], []];
        foreach ((array) glob("$dumps->path/*.*") as $dump) {
            if (preg_match('/^totals: (\d+) (\d+)/m', (string) file_get_contents((string) $dump), $totals)) {
                $instructions[] = (float) $totals[1];
                $systemCalls[] = (float) $totals[2];
            }
        }

        return (new Measurement())
            ->with(Metric::Instructions, Statistics::median($instructions))
            ->with(Metric::SystemCalls, Statistics::median($systemCalls));
    }
}
