<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;

/** A lock, used as its documentation shows and on its default settings. */
interface Contender
{
    public function name(): string;

    public function version(): string;

    public function role(): Role;

    /** Builds what an application keeps between locks. Each worker calls it once, untimed. */
    public function connect(): void;

    /** Makes a new lock object, waits for the key, runs the section and releases. */
    public function synchronized(string $key, Closure $section): void;
}
