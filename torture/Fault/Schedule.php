<?php

declare(strict_types=1);

namespace DistLock\Torture\Fault;

use Closure;
use DistLock\Support\Clock;
use DistLock\Torture\Dice;

/**
 * Rounds of faults. A round has at most one from each lane, and they overlap. The seed decides the
 * faults, their victims and their lengths; the interleaving of the processes is the kernel's.
 */
final class Schedule
{
    /** @var array<int, list<Fault>> for each lane, those that have yet to come before any comes again */
    private array $decks = [];
    /** @var list<string> */
    private array $struck = [];

    /**
     * @param list<list<Fault>> $lanes
     * @param Closure(): void $awaitHealth
     * @param string $log a file that gets the time of each beginning and end
     */
    public function __construct(
        private readonly array $lanes,
        private readonly Closure $awaitHealth,
        private readonly float $lease,
        private readonly Dice $dice,
        private readonly string $log,
    ) {
    }

    /** @return list<string> the faults' names, in order */
    public function run(int $faults): array
    {
        while (count($this->struck) < $faults) {
            Clock::sleep($this->dice->between(0.5, 1.5));
            $lanes = array_filter(array_keys($this->lanes), fn (int $_lane): bool => $this->dice->chance(0.7));
            $this->runRound(array_map($this->draw(...), array_slice($lanes, 0, $faults - count($this->struck))));
            ($this->awaitHealth)();
        }

        return $this->struck;
    }

    private function draw(int $lane): Fault
    {
        $deck = ($this->decks[$lane] ?? []) ?: $this->dice->shuffle($this->lanes[$lane]);
        $this->decks[$lane] = array_slice($deck, 1);

        return $deck[0];
    }

    /** @param array<Fault> $faults */
    private function runRound(array $faults): void
    {
        $endings = [];
        foreach ($faults as $fault) {
            $this->note("begin $fault->name");
            $this->struck[] = $fault->name;
            $end = ($fault->begin)($this->dice);
            // Some are short enough for a hold to survive, and some long enough for a successor to begin.
            $endings[] = [Clock::now() + $this->lease * $this->dice->between(0.1, 2.0), $fault->name, $end];
            Clock::sleep($this->dice->between(0.0, 0.1));
        }
        sort($endings);
        foreach ($endings as [$time, $name, $end]) {
            Clock::sleep($time - Clock::now());
            $end();
            $this->note("end $name");
        }
    }

    private function note(string $event): void
    {
        file_put_contents($this->log, sprintf("%.6f %s\n", Clock::now(), $event), FILE_APPEND);
    }
}
