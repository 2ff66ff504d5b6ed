<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Process\Workers;
use DistLock\Bench\Statistics;
use DistLock\Bench\Target\Target;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\FaultProxy;
use RuntimeException;

final class Outage extends Workload
{
    /** @param list<Target> $targets */
    public function __construct(private readonly FaultProxy $link, array $targets)
    {
        parent::__construct($targets);
    }

    public function title(): string
    {
        return 'A silent server';
    }

    public function method(): string
    {
        return 'The proxy drops all traffic, and one call times out. For 0.5 to 1.5 s more, a call is timed each '
            . 'millisecond. Then new connections work again; resumption is the time until a lock is granted.';
    }

    public function rounds(): int
    {
        return 3;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        return Workers::run($contender, 1, function () use ($contender, $scale): Measurement {
            $this->link->blackHoleAll();
            self::isServed($contender);
            // A random length, so that the server returns at any phase of the probes.
            $failures = self::timeFailures($contender, until: Clock::now() + $scale * mt_rand(500, 1_500) / 1e3);

            $this->link->heal();
            $healed = Clock::now();
            Clock::waitUntil(static fn (): bool => self::isServed($contender), 'service to resume');
            $resumption = Clock::now() - $healed;

            return (new Measurement())
                ->with(Metric::Failure, 1e6 * Statistics::median($failures))
                ->with(Metric::SlowFailure, 1e6 * Statistics::percentile($failures, 99))
                ->with(Metric::Resumption, 1e3 * $resumption);
        })[0];
    }

    /** @return list<float> */
    private static function timeFailures(Contender $contender, float $until): array
    {
        $times = [];
        do {
            Clock::sleep(0.001);
            $start = Clock::now();
            if (self::isServed($contender)) {
                throw new RuntimeException('A lock was granted without its server');
            }
            $times[] = Clock::now() - $start;
        } while (Clock::now() < $until);

        return $times;
    }

    private static function isServed(Contender $contender): bool
    {
        try {
            $contender->synchronized('order:' . mt_rand(), static fn (): bool => true);

            return true;
        } catch (StoreException) {
            return false;
        }
    }
}
