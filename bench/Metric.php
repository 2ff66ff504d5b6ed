<?php

declare(strict_types=1);

namespace DistLock\Bench;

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

    public function higherIsBetter(): bool
    {
        return in_array($this, [self::Cycles, self::Sections, self::Fairness, self::LeastServed], true);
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
            self::Fairness => 3,
            self::RoundTrips, self::HandOff, self::SlowHandOff, self::LeastServed => 2,
            self::ClientCpu, self::ServerCpu, self::SlowWait => 1,
            default => 0,
        };
    }

    public function format(float $value): string
    {
        return number_format($value, $this->decimals());
    }
}
