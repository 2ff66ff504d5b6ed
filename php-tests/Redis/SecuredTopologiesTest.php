<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\RedisCluster;
use DistLock\Support\RedisSentinel;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Certificates;
use DistLock\Tests\Harness\ClusterBackend;
use DistLock\Tests\Harness\PrivateStoreCase;
use DistLock\Tests\Harness\RedisBackend;
use DistLock\Tests\Harness\RedisDeployment;
use DistLock\Tests\Harness\RedlockBackend;
use DistLock\Tests\Harness\SentinelBackend;
use DistLock\Tests\Harness\SlotMigration;

/**
 * Each topology with TLS, client certificates, and no more than the published permissions.
 *
 * @method RedisDeployment store()
 */
final class SecuredTopologiesTest extends PrivateStoreCase
{
    use RestrictedUser;
    use TlsServers;

    private Certificates $certificates;

    protected function startBackend(): Backend
    {
        $this->certificates = new Certificates();
        $arguments = [...self::tlsArguments($this->certificates), '--tls-replication', 'yes'];

        return match ($this->dataName()) {
            'Replicas' => new RedisBackend($arguments, replicas: 1),
            'Sentinel' => new SentinelBackend(RedisSentinel::start(replicas: 1, sentinels: 1, arguments: $arguments)),
            'Cluster' => new ClusterBackend(RedisCluster::start(arguments: [...$arguments, '--tls-cluster', 'yes'])),
            'Redlock' => new RedlockBackend(3, maxTtl: 2.0, arguments: $arguments),
        };
    }

    /** @return array<string, array{string}> */
    public static function topologies(): array
    {
        return self::cases(['Replicas', 'Sentinel', 'Cluster', 'Redlock']);
    }

    /** @return array<string, array{string}> */
    public static function cluster(): array
    {
        return self::cases(['Cluster']);
    }

    /** @dataProvider topologies */
    public function testTheLockWorksAndIsDeniedNothingOn(string $topology): void
    {
        $this->assertTheLockWorksAs($this->secure($topology));

        $this->assertNothingWasDenied();
    }

    /** @dataProvider cluster */
    public function testRedirectionsKeepTlsAndThePasswordOn(string $topology): void
    {
        $dsn = $this->secure($topology);
        $onlySeed = $this->store()->primaryOf($this->key)->address();
        $lock = $this->lock($this->lease, dsn: preg_replace('/(?<=@)[^?]+/', $onlySeed, $dsn));
        $lock->acquire();
        self::assertIsRenewed($lock);

        $migration = new SlotMigration($this->store(), $this->key);
        $migration->moveKeys();
        self::assertIsRenewed($lock);
        $migration->finish();
        $lock->release();

        self::assertNotNull($migration->source->info('errorstat_ASK'));
        self::assertSame([], $this->traces());
        $this->assertNothingWasDenied();
    }

    /** Makes the published users, takes from the default one what a lock needs, and gives the DSN. */
    private function secure(string $topology): string
    {
        $further = in_array($topology, ['Cluster', 'Redlock'], true)
            ? self::documentedWords("/^\\| $topology \\| `(\\+.*)` \\|/m")
            : [];
        $this->store()->callEach(...self::documentedAcl('distlock'), ...$further);
        $this->store()->callEach('ACL', 'SETUSER', 'default', '-@scripting');
        $options = ['ssl' => self::tlsOptions($this->certificates)];
        foreach ($this->store()->sentinels as $sentinel) {
            $sentinel->call(...self::documentedAcl('distlock-sentinel'));
            $options += ['sentinel_user' => 'distlock-sentinel', 'sentinel_password' => 'secret'];
        }
        $dsn = preg_replace('/^redis|^redlock/', '$0s', $this->store()->dsnAs('distlock:secret'));

        return $dsn . (str_contains($dsn, '?') ? '&' : '?') . http_build_query($options);
    }

    private function assertNothingWasDenied(): void
    {
        foreach ([...$this->store()->servers, ...$this->store()->sentinels] as $server) {
            self::assertSame([], $server->call('ACL', 'LOG'));
        }
    }
}
