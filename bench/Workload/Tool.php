<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock;
use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Process\Program;
use DistLock\Bench\Process\Workers;
use DistLock\Bench\Statistics;
use DistLock\Support\Clock;
use RuntimeException;

final class Tool extends Workload
{
    private const SAMPLES = 3;

    public function __construct()
    {
        parent::__construct([]);
    }

    public function title(): string
    {
        return 'The command-line tool';
    }

    public function method(): string
    {
        return 'From start to exit, the median of ' . self::SAMPLES . ' each: `distlock run KEY -- true`, and '
            . '`distlock list` while that many keys are held.';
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
        assert($contender instanceof Extension);
        $dsn = $contender->dsn;

        return Workers::run($contender, 1, static fn (): Measurement => (new Measurement())
            ->with(Metric::Run, self::time([...Program::tool('run', $dsn), 'job', '--', 'true'], lines: 0))
            ->with(Metric::ShortList, self::timeList($dsn, 10))
            ->with(Metric::LongList, self::timeList($dsn, 1_000)))[0];
    }

    private static function timeList(string $dsn, int $count): float
    {
        $locks = array_map(static fn (int $id): DistLock => new DistLock("listed:$id"), range(1, $count));
        foreach ($locks as $lock) {
            $lock->acquire();
        }
        $time = self::time(Program::tool('list', $dsn), lines: $count);
        foreach ($locks as $lock) {
            $lock->release();
        }

        return $time;
    }

    /** @param list<string> $command */
    private static function time(array $command, int $lines): float
    {
        $times = [];
        for ($sample = 0; $sample < self::SAMPLES; $sample++) {
            $start = Clock::now();
            $output = (new Program($command))->finish();
            $times[] = 1e3 * (Clock::now() - $start);
            if (substr_count($output, 'key="listed:') !== $lines) {
                throw new RuntimeException("The tool did not list $lines holds");
            }
        }

        return Statistics::median($times);
    }
}
