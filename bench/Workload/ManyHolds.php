<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock;
use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Process\Footprint;
use DistLock\Bench\Process\Workers;
use DistLock\LockLostException;
use DistLock\Support\Clock;

final class ManyHolds extends Growth
{
    private const LEASE = 1;
    private const SECONDS = 2;

    public function title(): string
    {
        return number_format($this->many) . ' holds in one process';
    }

    public function method(): string
    {
        return 'One process takes its keys one by one with leases of ' . self::LEASE . ' s, keeps them for '
            . self::SECONDS . ' s, and releases them. Times and resident memory are for each hold; CPU time and the '
            . "server's reads from its sockets are for each renewal. Losses are the total of all rounds.";
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $seconds = max(self::LEASE, self::SECONDS * $scale);

        return Workers::run($contender, 1, fn (): Measurement => $this->hold($this->size($contender), $seconds))[0];
    }

    private function hold(int $count, float $seconds): Measurement
    {
        // The first renewal pages in code and opens a connection, which is no cost of each hold.
        (new DistLock('warm-up', ttl: 0.3))->synchronized(static fn () => Clock::sleep(0.15));
        $this->redis->usage();
        $memory = Footprint::residentKilobytes();

        $locks = [];
        $start = Clock::now();
        for ($id = 0; $id < $count; $id++) {
            $locks[] = $lock = new DistLock("order:$id", ttl: self::LEASE);
            $lock->acquire();
        }
        $taking = Clock::now() - $start;

        // A renewal is one PEXPIRE, however it travels.
        $renewals = $this->redis->commands('pexpire');
        [$server, $cpu] = [$this->redis->usage(), Footprint::cpuSeconds()];
        Clock::sleep($seconds);
        $cpu = Footprint::cpuSeconds() - $cpu;
        $server = $this->redis->usage()->since($server);
        $renewals = $this->redis->commands('pexpire') - $renewals;
        $memory = Footprint::residentKilobytes() - $memory;

        $start = Clock::now();
        $lost = self::release($locks);
        $releasing = Clock::now() - $start;

        return (new Measurement())
            ->with(Metric::Lost, $lost)
            ->with(Metric::Take, 1e6 * $taking / $count)
            ->with(Metric::Release, 1e6 * $releasing / $count)
            ->with(Metric::HoldMemory, 1024 * $memory / $count)
            ->with(Metric::ClientCpu, 1e6 * $cpu / $renewals)
            ->with(Metric::ServerCpu, 1e6 * $server->cpuSeconds / $renewals)
            ->with(Metric::Reads, $server->roundTrips / $renewals);
    }

    /**
     * @param list<DistLock> $locks
     * @return int how many had been lost
     */
    private static function release(array $locks): int
    {
        $lost = 0;
        foreach ($locks as $lock) {
            try {
                $lock->release();
            } catch (LockLostException) {
                $lost++;
            }
        }

        return $lost;
    }
}
