<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\RedisSentinel;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\SentinelBackend;

/** @large */
final class SentinelFailoverTest extends FailoverCase
{
    protected function startBackend(): Backend
    {
        // Several Sentinels can split their votes, and then take many seconds to try again.
        return new SentinelBackend(RedisSentinel::start(replicas: 1, sentinels: 1, downAfter: self::DOWN_AFTER));
    }

    protected function order(RedisServer $replica): void
    {
        $this->store()->sentinels[0]->call('SENTINEL', 'FAILOVER', RedisSentinel::NAME);
    }
}
