<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\RedisSentinel;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\SentinelBackend;

final class SentinelAcknowledgementTest extends AcknowledgementCase
{
    protected static function startBackend(): Backend
    {
        return new SentinelBackend(RedisSentinel::start(replicas: 1));
    }
}
