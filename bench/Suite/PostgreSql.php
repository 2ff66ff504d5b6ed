<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\SymfonyAdvisory;
use DistLock\Support\PostgresServer;

final class PostgreSql extends LockTable
{
    public function __construct()
    {
        parent::__construct(new PostgresServer());
    }

    public function contenders(): array
    {
        return [...parent::contenders(), 'advisory' => new SymfonyAdvisory($this->server->pdoDsn())];
    }
}
