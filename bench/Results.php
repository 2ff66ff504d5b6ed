<?php

declare(strict_types=1);

namespace DistLock\Bench;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Role;
use DistLock\Bench\Workload\Workload;

/** All rounds of one workload. */
final class Results
{
    /**
     * @param list<Contender> $contenders
     * @param array<string, list<Measurement>> $measurements by contender name, in the order of the rounds
     */
    private function __construct(
        public readonly array $contenders,
        public readonly int $rounds,
        private readonly array $measurements,
    ) {
    }

    /**
     * Each round runs every contender once, in a new order, so that the machine's drift favours none.
     *
     * @param non-empty-list<Contender> $contenders
     */
    public static function collect(Workload $workload, array $contenders, int $rounds, float $scale): self
    {
        $measurements = [];
        $order = $contenders;
        for ($round = 0; $round < $rounds; $round++) {
            shuffle($order);
            foreach ($order as $contender) {
                $measurements[$contender->name()][] = $workload->measure($contender, $scale);
            }
        }

        return new self($contenders, $rounds, $measurements);
    }

    /** @return list<Metric> */
    public function metrics(): array
    {
        return $this->measurements[$this->contenders[0]->name()][0]->metrics();
    }

    /** The median of the rounds. Losses are added up instead, so that none is hidden. */
    public function figure(Contender $contender, Metric $metric): float
    {
        $values = $this->values($contender, $metric);

        return $metric === Metric::Lost ? array_sum($values) : Statistics::median($values);
    }

    /** The median, over the rounds, of how many times better one contender did than another. */
    public function advantage(Contender $contender, Contender $other, Metric $metric): float
    {
        return Statistics::median(
            array_map($metric->advantage(...), $this->values($contender, $metric), $this->values($other, $metric)),
        );
    }

    public function subject(): ?Contender
    {
        return $this->withRole(Role::Subject)[0] ?? null;
    }

    public function bestPeer(Metric $metric): ?Contender
    {
        $best = null;
        foreach ($this->withRole(Role::Peer) as $peer) {
            $best ??= $peer;
            if ($metric->advantage($this->figure($peer, $metric), $this->figure($best, $metric)) > 1) {
                $best = $peer;
            }
        }

        return $best;
    }

    /** @param class-string<Contender> $class */
    public function find(string $class): ?Contender
    {
        foreach ($this->contenders as $contender) {
            if ($contender::class === $class) {
                return $contender;
            }
        }

        return null;
    }

    /** @return list<Contender> */
    private function withRole(Role $role): array
    {
        return array_values(
            array_filter($this->contenders, static fn (Contender $contender): bool => $contender->role() === $role),
        );
    }

    /** @return list<float> */
    private function values(Contender $contender, Metric $metric): array
    {
        return array_map(
            static fn (Measurement $round): float => $round->value($metric),
            $this->measurements[$contender->name()],
        );
    }
}
