<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock;

class Extension implements Contender
{
    public function __construct(public readonly string $dsn)
    {
    }

    public function name(): string
    {
        return 'distlock';
    }

    public function version(): string
    {
        return (string) phpversion('distlock');
    }

    public function role(): Role
    {
        return Role::Subject;
    }

    public function connect(): void
    {
        ini_set('distlock.dsn', $this->dsn);
    }

    public function synchronized(string $key, Closure $section): void
    {
        (new DistLock($key))->synchronized($section);
    }
}
