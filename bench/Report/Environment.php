<?php

declare(strict_types=1);

namespace DistLock\Bench\Report;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Role;
use DistLock\Bench\Suite\Suite;
use ReflectionClass;

/** The hardware and versions behind a run's figures. */
final class Environment
{
    public static function machine(): string
    {
        return sprintf(
            'Measured on %d cores of %s, %s, with PHP %s %s OPcache.',
            (int) exec('nproc'),
            (string) exec("LC_ALL=C lscpu | sed -n 's/^Model name: *//p'"),
            php_uname('s') . ' ' . php_uname('m'),
            PHP_VERSION,
            ini_get('opcache.enable_cli') === '1' ? 'and' : 'without',
        );
    }

    /** @param array<string, Contender> $contenders */
    public static function describe(Suite $suite, array $contenders, float $scale): string
    {
        $peers = array_map(
            static fn (Contender $peer): string => "{$peer->name()} {$peer->version()}",
            array_filter($contenders, static fn (Contender $contender): bool => $contender->role() === Role::Peer),
        );
        $name = (new ReflectionClass($suite))->getShortName();

        return "`--suites=$name`: {$suite->store()}."
            . ($peers === [] ? '' : ' Peers: ' . implode(', ', $peers) . '.')
            . ($scale === 1.0 ? '' : " Rounds ran at $scale of the stated length.");
    }
}
