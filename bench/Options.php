<?php

declare(strict_types=1);

namespace DistLock\Bench;

use DistLock\Bench\Store\Usage;
use DistLock\Bench\Suite\Catalog;
use DistLock\Bench\Suite\Suite;
use InvalidArgumentException;

/** What the command line asks to run. A null list of names means all. */
final class Options
{
    /** @param array<string, class-string<Suite>> $suites */
    private function __construct(
        public readonly array $suites,
        public readonly ?string $workloads,
        public readonly ?string $contenders,
        public readonly int $maxRounds,
        public readonly float $scale,
        public readonly bool $publishes,
    ) {
    }

    /**
     * @param array<string> $arguments
     * @return self|null null for --help
     */
    public static function parse(array $arguments): ?self
    {
        $suites = null;
        $workloads = null;
        $contenders = null;
        $maxRounds = PHP_INT_MAX;
        $scale = 1.0;
        $publishes = false;
        foreach ($arguments as $argument) {
            if ($argument === '--help') {
                return null;
            }
            $name = explode('=', $argument)[0];
            $value = substr($argument, strlen($name) + 1);
            match ($name) {
                '--suites' => $suites = $value,
                '--workloads' => $workloads = $value,
                '--contenders' => $contenders = $value,
                '--rounds' => $maxRounds = (int) ceil(self::positive($name, $value)),
                '--scale' => $scale = self::positive($name, $value),
                '--publish' => $publishes = true,
                default => throw new InvalidArgumentException("Unknown option $argument"),
            };
        }
        if ($publishes && ($workloads ?? $contenders) !== null) {
            throw new InvalidArgumentException('--publish takes whole suites');
        }
        $suites = self::pick($suites, Catalog::suites());

        return new self($suites, $workloads, $contenders, $maxRounds, $scale, $publishes);
    }

    public static function usage(): string
    {
        $suites = implode(',', array_keys(Catalog::suites()));

        return <<<TEXT
            Usage: make bench ARGS='OPTIONS'

              --suites=LIST      some of $suites
              --workloads=LIST   some of a suite's workloads, such as free,busy
              --contenders=LIST  some of a suite's locks, such as distlock,symfony
              --rounds=N         at most N rounds of each workload
              --scale=FACTOR     multiplies the length of a round: 0.1 is a quick look
              --publish          puts the suites that ran into docs/benchmarks.md and its chart;
                                 otherwise the page and the chart go to target/bench

            TEXT;
    }

    /**
     * @template T
     * @param array<string, T> $choices
     * @return array<string, T>
     */
    public static function pick(?string $names, array $choices): array
    {
        $picked = [];
        foreach ($names === null ? array_keys($choices) : explode(',', $names) as $name) {
            $picked[$name] = $choices[$name] ?? throw new InvalidArgumentException(
                "Unknown name '$name'; there are " . implode(',', array_keys($choices)),
            );
        }

        return $picked;
    }

    private static function positive(string $name, string $value): float
    {
        if (!is_numeric($value) || (float) $value <= 0) {
            throw new InvalidArgumentException("$name needs a positive number");
        }

        return (float) $value;
    }
}
