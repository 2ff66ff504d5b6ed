<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;

/** PHP without the extension, which runs the section unguarded. */
final class NoLock implements Contender
{
    public function name(): string
    {
        return 'no lock';
    }

    public function version(): string
    {
        return PHP_VERSION;
    }

    public function role(): Role
    {
        return Role::Baseline;
    }

    public function connect(): void
    {
    }

    public function synchronized(string $key, Closure $section): void
    {
        $section();
    }
}
