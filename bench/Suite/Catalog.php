<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use ReflectionClass;

final class Catalog
{
    /** Each suite's heading, in the order of the page. */
    public const TITLES = [
        OneRedis::class => 'Redis',
        Fpm::class => 'nginx and FPM',
        Symfony::class => 'Symfony bridge',
        Laravel::class => 'Laravel bridge',
        CommandLine::class => 'distlock run',
        Unconfirmed::class => 'confirm: false',
        TenKeys::class => 'Ten keys at once',
        Shared::class => 'Shared locks',
        Semaphore::class => 'Semaphores',
        Listener::class => 'An event listener',
        Waiters::class => 'Many waiters',
        Holds::class => 'Many holds',
        Breaker::class => 'The circuit breaker',
        SharedRedis::class => 'Redis with a cache',
        Sentinel::class => 'Sentinel',
        Cluster::class => 'Cluster',
        Redlock::class => 'Redlock',
        RedlockFrozen::class => 'Redlock with frozen servers',
        MariaDb::class => 'MariaDB',
        PostgreSql::class => 'PostgreSQL',
        Etcd::class => 'etcd',
        ZooKeeper::class => 'ZooKeeper',
        Quorum::class => 'A mixed quorum',
        Directory::class => 'A directory',
    ];

    /** @return array<string, class-string<Suite>> by their names on the command line */
    public static function suites(): array
    {
        $suites = [];
        /** @var list<class-string<Suite>> $classes */
        $classes = array_keys(self::TITLES);
        foreach ($classes as $class) {
            $suites[(new ReflectionClass($class))->getShortName()] = $class;
        }

        return $suites;
    }
}
