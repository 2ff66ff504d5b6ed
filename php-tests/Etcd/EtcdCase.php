<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\Support\EtcdServer;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Tests\Harness\PrivateStoreCase;

/** A test with an etcd all to itself. */
abstract class EtcdCase extends PrivateStoreCase
{
    protected function startBackend(): EtcdBackend
    {
        return new EtcdBackend();
    }

    protected function store(): EtcdBackend
    {
        return parent::store();
    }

    protected function server(): EtcdServer
    {
        return $this->store()->members[0];
    }
}
