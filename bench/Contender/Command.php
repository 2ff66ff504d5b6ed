<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bench\Process\Program;

/** A program that runs another under a lock. The other is cat(1), which lasts as long as the section. */
final class Command implements Contender
{
    /**
     * @param Contender $lock the lock that the program uses
     * @param list<string> $program it is given a key, "--" and a command
     */
    public function __construct(private readonly Contender $lock, private readonly array $program)
    {
    }

    public function name(): string
    {
        return $this->lock->name();
    }

    public function version(): string
    {
        return $this->lock->version();
    }

    public function role(): Role
    {
        return $this->lock->role();
    }

    public function connect(): void
    {
    }

    public function synchronized(string $key, Closure $section): void
    {
        $program = new Program([...$this->program, $key, '--', 'cat']);
        $program->awaitEcho();
        $section();
        $program->finish();
    }
}
