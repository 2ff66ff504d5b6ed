<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\RedisBackend;

final class ReplicaAcknowledgementTest extends AcknowledgementCase
{
    protected static function startBackend(): Backend
    {
        return new RedisBackend(replicas: 1);
    }

    protected function demandingReplicas(string $dsn): string
    {
        return "$dsn?replicas=1";
    }
}
