<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Process\Footprint;
use DistLock\Bench\Process\Workers;
use DistLock\Bench\Store\RedisStore;
use DistLock\Bench\Store\Store;
use DistLock\Bench\Target\Target;
use DistLock\Support\Clock;

final class FreeKeys extends Workload
{
    private const CYCLES = 1_500;
    // Fewer would let the requests that read the server's counters show among the round trips.
    private const MIN_CYCLES = 1_000;

    /** @param list<Target> $targets */
    public function __construct(private readonly Store $store, private readonly int $keyBytes, array $targets)
    {
        parent::__construct($targets);
    }

    public function title(): string
    {
        return "Free keys of $this->keyBytes bytes";
    }

    public function method(): string
    {
        return 'One process runs an empty section under each of ' . number_format(self::CYCLES) . ' keys. '
            . 'Round trips and CPU time are per cycle; the server counts the round trips.';
    }

    // Redis gets many short rounds, since its rate depends on which cores it and the client happen to get.
    // The others wait for the disk.
    public function rounds(): int
    {
        return $this->store instanceof RedisStore ? 15 : 5;
    }

    public function admits(Contender $contender): bool
    {
        return true;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $cycles = max(self::MIN_CYCLES, (int) (self::CYCLES * $scale));

        return Workers::run($contender, 1, fn (): Measurement => $this->time($contender, $cycles))[0];
    }

    private function time(Contender $contender, int $cycles): Measurement
    {
        $keys = array_map(fn (int $id): string => str_pad("order:$id:", $this->keyBytes, 'x'), range(1, $cycles));
        $section = static fn (): bool => true;

        $serverBefore = $this->store->usage();
        $cpuBefore = Footprint::cpuSeconds();
        $start = Clock::now();
        foreach ($keys as $key) {
            $contender->synchronized($key, $section);
        }
        $elapsed = Clock::now() - $start;
        $cpu = Footprint::cpuSeconds() - $cpuBefore;
        $server = $this->store->usage()->since($serverBefore);

        return (new Measurement())
            ->with(Metric::Cycles, $cycles / $elapsed)
            ->with(Metric::RoundTrips, $server->roundTrips / $cycles)
            ->with(Metric::ClientCpu, 1e6 * $cpu / $cycles)
            ->with(Metric::ServerCpu, 1e6 * $server->cpuSeconds / $cycles);
    }
}
