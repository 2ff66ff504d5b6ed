<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

/** A test with a store all to itself, which it may configure or ruin. */
abstract class PrivateStoreCase extends StoreCase
{
    private ?Backend $backend = null;

    abstract protected function startBackend(): Backend;

    protected function tearDown(): void
    {
        parent::tearDown();
        $this->backend?->shutDown();
        $this->backend = null;
    }

    protected function store(): Backend
    {
        return $this->backend ??= $this->startBackend();
    }
}
