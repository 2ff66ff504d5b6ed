<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock;

final class Shared extends Kind
{
    protected function lock(string $key): DistLock
    {
        return DistLock::shared($key);
    }
}
