<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Lock;

/** A lock of the extension other than the plain one. */
final class Variant extends Extension
{
    /** @param Closure(string): Lock $make */
    public function __construct(string $dsn, private readonly Closure $make)
    {
        parent::__construct($dsn);
    }

    public function synchronized(string $key, Closure $section): void
    {
        ($this->make)($key)->synchronized($section);
    }
}
