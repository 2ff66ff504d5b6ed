<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;

/** A peer that takes several keys, one inside the other. */
final class Nested implements Contender
{
    /** @param Closure(string): list<string> $keys */
    public function __construct(private readonly Contender $peer, private readonly Closure $keys)
    {
    }

    public function name(): string
    {
        return $this->peer->name();
    }

    public function version(): string
    {
        return $this->peer->version();
    }

    public function role(): Role
    {
        return $this->peer->role();
    }

    public function connect(): void
    {
        $this->peer->connect();
    }

    public function synchronized(string $key, Closure $section): void
    {
        foreach (($this->keys)($key) as $each) {
            $section = fn () => $this->peer->synchronized($each, $section);
        }
        $section();
    }
}
