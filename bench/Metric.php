<?php

declare(strict_types=1);

namespace DistLock\Bench;

use DistLock\Bench\Process\Failure;
use DistLock\Bench\Workload\HandOff;
use DistLock\Bench\Workload\Requests;

/** A figure that a workload measures. */
enum Metric: string
{
    case Cycles = 'cycles/s';
    case RoundTrips = 'round trips';
    case ClientCpu = 'client CPU, µs';
    case ServerCpu = 'server CPU, µs';
    case HandOff = 'hand-off, ms';
    case SlowHandOff = 'p90 hand-off, ms';
    case Sections = 'sections/s';
    case SlowWait = 'p99 wait, ms';
    case Fairness = "Jain's fairness";
    case LeastServed = 'least-served worker / mean';
    case WarmMemory = 'RSS when warm, KB';
    case MemoryGrowth = 'RSS growth, KB';
    case AddedMemory = 'RSS added, KB';
    case PrivateMemory = 'private pages added, KB';
    case Requests = 'requests/s';
    case Commands = 'server commands';
    case Lost = 'holds lost';
    case Take = 'take, µs';
    case Release = 'release, µs';
    case HoldMemory = 'memory, bytes';
    case Reads = 'server reads';
    case Run = 'run, ms';
    case ShortList = 'list of 10, ms';
    case LongList = 'list of 1,000, ms';
    case Failure = 'median failure, µs';
    case SlowFailure = 'p99 failure, µs';
    case Resumption = 'resumption, ms';

    public function higherIsBetter(): bool
    {
        return in_array($this, [self::Cycles, self::Sections, self::Requests, self::Fairness, self::LeastServed], true);
    }

    /** How many times better one value is than another. */
    public function advantage(float $value, float $other): float
    {
        if ($value === $other) {
            return 1.0;
        }

        return $this->higherIsBetter() ? fdiv($value, $other) : fdiv($other, $value);
    }

    public function decimals(): int
    {
        return match ($this) {
            self::Fairness, self::Reads => 3,
            self::RoundTrips, self::HandOff, self::SlowHandOff, self::LeastServed => 2,
            self::ClientCpu, self::ServerCpu, self::SlowWait, self::Commands, self::Take, self::Release => 1,
            self::Run, self::ShortList, self::LongList, self::Failure, self::SlowFailure, self::Resumption => 1,
            default => 0,
        };
    }

    public function format(float $value): string
    {
        return number_format($value, $this->decimals());
    }
}
