<?php

declare(strict_types=1);

namespace DistLock\Bench;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Suite\Suite;
use DistLock\Bench\Workload\Workload;
use InvalidArgumentException;

/** What the command line asks to run. */
final class Options
{
    /**
     * @param array<string, Workload> $workloads
     * @param array<string, Contender> $contenders
     */
    private function __construct(
        public readonly array $workloads,
        public readonly array $contenders,
        public readonly int $maxRounds,
        public readonly float $scale,
    ) {
    }

    /**
     * @param array<string> $arguments
     * @return self|null null for --help
     */
    public static function parse(array $arguments, Suite $suite): ?self
    {
        $workloads = $suite->workloads();
        $contenders = $suite->contenders();
        $maxRounds = PHP_INT_MAX;
        $scale = 1.0;
        foreach ($arguments as $argument) {
            if ($argument === '--help') {
                return null;
            }
            $name = explode('=', $argument)[0];
            $value = substr($argument, strlen($name) + 1);
            match ($name) {
                '--workloads' => $workloads = self::pick($value, $suite->workloads()),
                '--contenders' => $contenders = self::pick($value, $suite->contenders()),
                '--rounds' => $maxRounds = (int) ceil(self::positive($name, $value)),
                '--scale' => $scale = self::positive($name, $value),
                default => throw new InvalidArgumentException("Unknown option $argument"),
            };
        }

        return new self($workloads, $contenders, $maxRounds, $scale);
    }

    public static function usage(Suite $suite): string
    {
        $workloads = implode(',', array_keys($suite->workloads()));
        $contenders = implode(',', array_keys($suite->contenders()));

        return <<<TEXT
            Usage: make bench ARGS='OPTIONS'

              --workloads=LIST   some of $workloads
              --contenders=LIST  some of $contenders
              --rounds=N         at most N rounds of each workload
              --scale=FACTOR     multiplies the length of a round: 0.1 is a quick look

            TEXT;
    }

    /**
     * @template T
     * @param array<string, T> $choices
     * @return array<string, T>
     */
    private static function pick(string $names, array $choices): array
    {
        $picked = [];
        foreach (explode(',', $names) as $name) {
            $picked[$name] = $choices[$name] ?? throw new InvalidArgumentException("Unknown name '$name'");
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
