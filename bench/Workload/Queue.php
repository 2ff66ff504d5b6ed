<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Process\Workers;
use DistLock\Bench\Store\RedisStore;
use DistLock\Bench\Store\Usage;
use DistLock\Bench\Target\Target;
use DistLock\Support\Clock;

final class Queue extends Growth
{
    /** Time for all to line up. */
    private const SETTLE = 0.5;
    private const SECONDS = 1;

    /** @param list<Target> $targets */
    public function __construct(RedisStore $redis, int $many, int $few, private readonly float $hold, array $targets)
    {
        parent::__construct($redis, $many, $few, $targets);
    }

    public function title(): string
    {
        return "$this->many waiters, " . ($this->hold > 0 ? 1e3 * $this->hold . ' ms sections' : 'empty sections');
    }

    public function method(): string
    {
        return 'Each process asks for the key again as soon as it has released it. Figures are all that the server '
            . 'does in ' . self::SECONDS . ' s, for each hand-off; commands include those inside scripts. They '
            . 'include the heartbeat with which a waiter keeps its place, each second that it waits.';
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $seconds = self::SECONDS * $scale;
        // A waiter's first heartbeat comes a second after it lined up.
        $settle = self::SETTLE + ($this->hold > 0 ? 1 : 0);
        $job = fn (int $worker, float $start): array => $worker === 0
            ? $this->watchServer($start + $settle, $seconds)
            : $this->takeTurns($contender, $start + $settle + $seconds);

        // One watches, and one holds the key.
        $reports = Workers::run($contender, $this->size($contender) + 2, $job);
        /** @var array{float, float, int, Usage} $watched */
        $watched = array_shift($reports);
        [$from, $until, $commands, $server] = $watched;
        /** @var list<Section> $sections */
        $sections = array_merge(...$reports);
        Section::assertExclusive($contender, $sections);
        $isWatched = static fn (Section $section): bool => $section->entered >= $from && $section->entered < $until;
        $handOffs = count(array_filter($sections, $isWatched));

        return (new Measurement())
            ->with(Metric::Commands, $commands / $handOffs)
            ->with(Metric::RoundTrips, $server->roundTrips / $handOffs)
            ->with(Metric::ServerCpu, 1e6 * $server->cpuSeconds / $handOffs)
            ->with(Metric::Sections, $handOffs / ($until - $from));
    }

    /** @return array{float, float, int, Usage} from when, until when, and what the server did */
    private function watchServer(float $from, float $seconds): array
    {
        Clock::sleep($from - Clock::now());
        [$commands, $usage, $from] = [$this->redis->commands(), $this->redis->usage(), Clock::now()];
        Clock::sleep($seconds);
        [$commands, $usage] = [$this->redis->commands() - $commands, $this->redis->usage()->since($usage)];

        return [$from, Clock::now(), $commands, $usage];
    }

    /** @return list<Section> */
    private function takeTurns(Contender $contender, float $end): array
    {
        // The queue stays full a little longer than it is watched, and then drains at once.
        $end += 0.1;
        $work = fn () => Clock::sleep(Clock::now() < $end ? $this->hold : 0);
        $sections = [];
        while (Clock::now() < $end) {
            $sections[] = Section::record($contender, 'contended', $work);
        }

        return $sections;
    }
}
