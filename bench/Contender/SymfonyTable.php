<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Symfony\Component\Lock\Store\PdoStore;

final class SymfonyTable extends SymfonySql
{
    public function __construct(string $dsn)
    {
        parent::__construct('PdoStore', $dsn);
        // Workers would race to create it.
        $this->store()->createTable();
    }

    protected function store(): PdoStore
    {
        return new PdoStore($this->dsn);
    }
}
