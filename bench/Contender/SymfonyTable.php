<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Symfony\Component\Lock\Store\PdoStore;

final class SymfonyTable extends SymfonyPeer
{
    public function __construct(private readonly string $dsn)
    {
        parent::__construct('Symfony PdoStore');
        // Workers would race to create it.
        $this->store()->createTable();
    }

    public function store(): PdoStore
    {
        return new PdoStore($this->dsn);
    }
}
