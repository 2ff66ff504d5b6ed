<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

/** The extension behind a framework's own lock interface. */
abstract class Bridge implements Contender
{
    public function __construct(private readonly string $name, protected readonly string $dsn)
    {
        require_once dirname(__DIR__, 2) . '/bridges/autoload.php';
    }

    public function name(): string
    {
        return $this->name;
    }

    public function version(): string
    {
        return (string) phpversion('distlock');
    }

    public function role(): Role
    {
        return Role::Subject;
    }
}
