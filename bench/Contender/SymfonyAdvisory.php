<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Symfony\Component\Lock\Store\PostgreSqlStore;

/** It writes nothing, so it has no lease and no fence, and it is unsafe through a transaction pooler. */
final class SymfonyAdvisory extends SymfonySql
{
    public function __construct(string $dsn)
    {
        parent::__construct('PostgreSqlStore (advisory locks)', $dsn);
    }

    protected function store(): PostgreSqlStore
    {
        return new PostgreSqlStore($this->dsn);
    }
}
