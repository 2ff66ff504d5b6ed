<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Support\MySqlServer;

final class MariaDb extends LockTable
{
    public function __construct()
    {
        parent::__construct(new MySqlServer());
    }
}
