<?php

declare(strict_types=1);

namespace DistLock\Bench\Report;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Options;
use DistLock\Bench\Suite\Suite;

/** The hardware and versions behind a run's figures. */
final class Environment
{
    /** @param array<string, Contender> $contenders */
    public static function describe(Suite $suite, array $contenders, Options $options): string
    {
        $versions = array_map(
            static fn (Contender $contender): string => "{$contender->name()} {$contender->version()}",
            $contenders,
        );
        $opcache = ini_get('opcache.enable_cli') === '1' ? 'with' : 'without';
        $lines = [
            sprintf('Hardware: %s, %s', self::processors(), php_uname('s') . ' ' . php_uname('m')),
            sprintf('PHP %s %s OPcache; %s', PHP_VERSION, $opcache, $suite->store()),
            implode(', ', $versions),
            'A ratio is the median of the ratios within each round; above 1, distlock is better',
        ];
        if ($options->scale !== 1.0) {
            $lines[] = "Rounds ran at $options->scale of the stated length";
        }

        return '- ' . implode("\n- ", $lines) . "\n";
    }

    private static function processors(): string
    {
        $model = exec("LC_ALL=C lscpu | sed -n 's/^Model name: *//p'");

        return sprintf('%d cores of %s', (int) exec('nproc'), (string) $model);
    }
}
