<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock;

final class Semaphore extends Kind
{
    protected function lock(string $key): DistLock
    {
        return DistLock::semaphore($key, 4);
    }
}
