<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Torture\History\Kind;
use DistLock\Torture\Worker\Locker;
use DistLock\Torture\Worker\PlainLocker;

/** The same server and faults, under a plain lock. */
final class Control extends Redis
{
    public function kinds(): array
    {
        return [Kind::Exclusive];
    }

    public function locker(string $dsn): Locker
    {
        return new PlainLocker($dsn, $this->lease);
    }
}
