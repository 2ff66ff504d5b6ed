<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

use Closure;
use DistLock\StoreException;
use DistLock\Torture\History\Kind;

/** A lock under test. */
interface Locker
{
    /**
     * @param non-empty-list<string> $keys
     * @param Closure(Hold): void $section
     * @return bool whether the section ran, and the lock called it a success
     * @throws StoreException
     */
    public function run(Kind $kind, array $keys, float $wait, Closure $section): bool;
}
