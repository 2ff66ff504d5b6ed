<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Symfony\Component\Lock\Store\PostgreSqlStore;

/** It writes nothing, so it has no lease and no fence, and it is unsafe through a transaction pooler. */
final class SymfonyAdvisory extends SymfonyPeer
{
    public function __construct(private readonly string $dsn)
    {
        parent::__construct('Symfony PostgreSqlStore (advisory locks)');
    }

    public function store(): PostgreSqlStore
    {
        return new PostgreSqlStore($this->dsn);
    }
}
