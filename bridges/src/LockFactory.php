<?php

declare(strict_types=1);

namespace DistLock\Bridge;

use DistLock\Lock;

/** Makes locks, for code that is given its dependencies. */
interface LockFactory
{
    /** @param string|array<string> $key A list takes all of its keys or none. */
    public function create(string|array $key, Options $options = new Options()): Lock;

    public function shared(string $key, Options $options = new Options()): Lock;

    public function semaphore(string $key, int $permits, Options $options = new Options()): Lock;
}
