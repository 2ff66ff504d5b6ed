<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\Clock;
use DistLock\Support\RedisCluster;
use DistLock\Support\RedisSentinel;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\ClusterBackend;
use DistLock\Tests\Harness\PrivateStoreCase;
use DistLock\Tests\Harness\RedisDeployment;
use DistLock\Tests\Harness\SentinelBackend;

/**
 * A primary on the minority side of a partition grants nothing at any moment, since the other side may replace it.
 *
 * @method RedisDeployment store()
 */
final class PartitionTest extends PrivateStoreCase
{
    private const DOWN_AFTER = 2.0;

    protected function startBackend(): Backend
    {
        return match ($this->dataName()) {
            'Sentinel' => new SentinelBackend(RedisSentinel::start(replicas: 1, downAfter: self::DOWN_AFTER)),
            'Cluster' => new ClusterBackend(RedisCluster::start(replicas: 1, nodeTimeout: self::DOWN_AFTER)),
        };
    }

    /** @return array<string, array{string}> */
    public static function topologies(): array
    {
        return self::cases(['Sentinel', 'Cluster']);
    }

    /** @dataProvider topologies */
    public function testNothingIsGrantedWhileTheOtherSideIsBeingWrittenOffBy(): void
    {
        $this->beImpatient();
        [$replica] = $this->store()->replicasOf($this->key);
        $near = [$this->store()->primaryOf($this->key), $this->store()->sentinels[0] ?? null];
        $far = array_filter(
            [...$this->store()->servers, ...$this->store()->sentinels],
            fn (RedisServer $server) => !in_array($server, [...$near, $replica], true),
        );

        // Pings are a second apart, so the replica may be missed that much sooner than the rest.
        $replica->freeze();
        Clock::sleep(0.9);
        array_map(fn (RedisServer $server) => $server->freeze(), $far);

        for ($end = Clock::now() + self::DOWN_AFTER + 3.0; Clock::now() < $end; Clock::sleep(0.02)) {
            // Each prefix makes a new client, which knows nothing from before and has no open breaker.
            ini_set('distlock.prefix', uniqid());
            self::assertFalse(self::isServed($this->lock()));
        }
    }
}
