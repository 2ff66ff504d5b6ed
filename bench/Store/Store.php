<?php

declare(strict_types=1);

namespace DistLock\Bench\Store;

interface Store
{
    /** What the server has done since it started, by its own count. */
    public function usage(): Usage;
}
