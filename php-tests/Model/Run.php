<?php

declare(strict_types=1);

namespace DistLock\Tests\Model;

use Closure;
use PHPUnit\Framework\Assert;
use Random\Engine\Xoshiro256StarStar;
use Random\Randomizer;
use Throwable;

/** The random choices of one seed, and the steps that they led to. */
final class Run
{
    private readonly Randomizer $random;
    /** @var list<string> */
    private array $steps = [];

    private function __construct(public readonly int $seed)
    {
        $this->random = new Randomizer(new Xoshiro256StarStar($seed));
    }

    /** @return iterable<string, array{int}> a data set for each of MODEL_SEEDS, which is "7" or "1-500" */
    public static function seeds(string $default): iterable
    {
        $bounds = array_map(intval(...), explode('-', getenv('MODEL_SEEDS') ?: $default));
        foreach (range($bounds[0], end($bounds)) as $seed) {
            yield "seed $seed" => [$seed];
        }
    }

    /** @param Closure(self): void $body */
    public static function of(int $seed, Closure $body): void
    {
        $run = new self($seed);
        try {
            $body($run);
        } catch (Throwable $failure) {
            Assert::fail(implode("\n", [...$run->steps, "MODEL_SEEDS=$seed fails after these steps: $failure"]));
        }
    }

    public function note(string $step): void
    {
        $this->steps[] = $step;
    }

    public function number(int $least, int $most): int
    {
        return $this->random->getInt($least, $most);
    }

    public function oneIn(int $times): bool
    {
        return $this->number(1, $times) === 1;
    }

    /** Null if there is nothing to choose from. */
    public function pick(array $choices): mixed
    {
        return $choices ? array_values($choices)[$this->number(0, count($choices) - 1)] : null;
    }

    /** @param array<string, int> $weights */
    public function weighted(array $weights): string
    {
        $lots = array_map(fn ($choice, $weight) => array_fill(0, $weight, $choice), array_keys($weights), $weights);

        return $this->pick(array_merge(...$lots));
    }
}
