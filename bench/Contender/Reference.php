<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;

/** distlock on another store, which shows what a topology or a failure costs. */
final class Reference implements Contender
{
    public function __construct(private readonly string $name, private readonly Extension $extension)
    {
    }

    public function name(): string
    {
        return $this->name;
    }

    public function version(): string
    {
        return $this->extension->version();
    }

    public function role(): Role
    {
        return Role::Baseline;
    }

    public function connect(): void
    {
        $this->extension->connect();
    }

    public function synchronized(string $key, Closure $section): void
    {
        $this->extension->synchronized($key, $section);
    }
}
