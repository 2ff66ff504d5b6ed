<?php

declare(strict_types=1);

namespace DistLock\Torture;

use Random\Engine\Xoshiro256StarStar;
use Random\Randomizer;

/** Random choices that a seed repeats. */
final class Dice
{
    private readonly Randomizer $randomizer;

    /** @param string $purpose gives each user of one seed a sequence of its own */
    public function __construct(int $seed, string $purpose)
    {
        $this->randomizer = new Randomizer(new Xoshiro256StarStar(hash('sha256', "$seed $purpose", true)));
    }

    /**
     * @template T
     * @param list<T> $choices
     * @return T
     */
    public function pick(array $choices): mixed
    {
        return $choices[$this->randomizer->getInt(0, count($choices) - 1)];
    }

    /**
     * @template T
     * @param list<T> $items
     * @return list<T>
     */
    public function shuffle(array $items): array
    {
        /** @var list<T> */
        return $this->randomizer->shuffleArray($items);
    }

    public function between(float $low, float $high): float
    {
        return $low + ($high - $low) * $this->randomizer->getInt(0, 1_000_000) / 1e6;
    }

    public function chance(float $probability): bool
    {
        return $this->between(0.0, 1.0) < $probability;
    }
}
