<?php

declare(strict_types=1);

namespace DistLock\Torture;

use DistLock\Torture\Store\Catalogue;
use InvalidArgumentException;

/** What the command line asks to run. */
final class Options
{
    private const DEFAULTS = ['--seed' => '1', '--faults' => '160', '--workers' => '6', '--jobs' => '2'];

    /** @param list<Plan> $plans */
    private function __construct(public readonly array $plans, public readonly int $jobs)
    {
    }

    /** @param array<string> $arguments */
    public static function parse(array $arguments): self
    {
        $values = self::DEFAULTS + ['--stores' => self::allStores(), '--keep' => ''];
        foreach ($arguments as $argument) {
            $name = explode('=', $argument)[0];
            $values[$name] = isset($values[$name])
                ? substr($argument, strlen($name) + 1)
                : throw new InvalidArgumentException("Unknown option $argument");
        }
        if ($values['--keep'] !== '' && !is_dir($values['--keep'])) {
            throw new InvalidArgumentException('--keep needs a directory that exists');
        }
        $number = static fn (string $name): int
            => filter_var($values[$name], FILTER_VALIDATE_INT, ['options' => ['min_range' => 1]])
                ?: throw new InvalidArgumentException("$name needs a positive whole number");
        $plan = static fn (string $store): Plan => new Plan(
            Catalogue::tryFrom($store) ?? throw new InvalidArgumentException("Unknown store '$store'"),
            $number('--seed'),
            $number('--faults'),
            $number('--workers'),
            $values['--keep'] ?: null,
        );

        return new self(array_map($plan, explode(',', $values['--stores'])), $number('--jobs'));
    }

    public static function usage(): string
    {
        [$stores, $default] = [self::allStores(), self::DEFAULTS];

        return <<<TEXT
            Usage: make torture ARGS='OPTIONS'

              --stores=LIST  some of $stores
              --seed=N       decides the faults and the workers' choices ({$default['--seed']})
              --faults=N     for each store ({$default['--faults']})
              --workers=N    quick ones for each store, beside two slow ones and two rivals ({$default['--workers']})
              --jobs=N       stores at a time ({$default['--jobs']})
              --keep=DIR     gets the journals and logs of a store that breaks a rule

            TEXT;
    }

    private static function allStores(): string
    {
        return implode(',', array_map(static fn (Catalogue $store): string => $store->value, Catalogue::cases()));
    }
}
