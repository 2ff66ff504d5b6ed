<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\RedisClient;
use DistLock\Support\RedisCluster;
use DistLock\Support\RedisSentinel;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\RedisCase;

/** The DSNs that Symfony, Laravel, phpredis and Predis read lead to the server, user and database that they mean. */
final class DsnFormsTest extends RedisCase
{
    protected function serverArguments(): array
    {
        return ['--unixsocket', 'redis.sock', '--bind', '127.0.0.1', '::1'];
    }

    /** @return array<string, array{string, int, 2?: string, 3?: string}> a DSN, its database, user and password */
    public static function forms(): array
    {
        $forms = [
            ['redis://HOST', 0],
            ['redis://localhost:PORT/2', 2],
            ['redis://[::1]:PORT', 0],
            ['redis://:pw@HOST', 0, 'default', 'pw'],
            ['redis://app:pw@HOST/1', 1, 'app', 'pw'],
            ['redis://pw@HOST', 0, 'default', 'pw'],
            ['valkey://HOST?dbindex=2&auth=pw', 2, 'default', 'pw'],
            ['redis://SOCKET', 0],
            ['redis://pw@SOCKET/3', 3, 'default', 'pw'],
            ['redis:?host[SOCKET:]', 0],
            ['redis://HOST?timeout=5&read_timeout=0&retry_interval=0&persistent=1&persistent_id=x', 0],
            ['redis://HOST?tcp_keepalive=0&lazy=true&class=\\Redis&failover=distribute', 0],
            ['tcp://HOST?username=null&password=null&database=4', 4],
            ['redis://null:null@HOST', 0],
            ['HOST', 0],
            ['SOCKET', 0],
            ['tcp://HOST?auth=pw&database=2&prefix=x&weight=1', 2, 'default', 'pw'],
            ['tcp://HOST?auth[]=app&auth[]=pw', 0, 'app', 'pw'],
            ['unix://SOCKET?database=1', 1],
            ['unix:SOCKET', 0],
            ['tcp://HOST?password=a+b&database=2', 2, 'default', 'a b'],
            ['redis://:p%40ss%2540@HOST', 0, 'default', 'p@ss%40'],
            ['redis://:p@ss@HOST', 0, 'default', 'p@ss'],
            ['redis://:a/b#c?d@HOST/1', 1, 'default', 'a/b#c?d'],
            ['redis://:a+b:50%zz@HOST', 0, 'default', 'a+b:50%zz'],
            ['redis://:1e3@HOST', 0, 'default', '1e3'],
        ];

        return array_column($forms, null, 0);
    }

    /** @dataProvider forms */
    public function testOneServerIsReachedBy(
        string $form,
        int $database,
        string $user = 'default',
        ?string $password = null,
    ): void {
        $dsn = strtr($form, [
            'HOST' => $this->redis->address(),
            'PORT' => $this->redis->port,
            'SOCKET' => "{$this->redis->directory->path}/redis.sock",
        ]);
        $admin = new RedisClient($this->redis->port);
        $admin->call('ACL', 'SETUSER', $user, 'on', $password === null ? 'nopass' : ">$password", '~*', '+@all');

        self::assertTrue($this->lock(dsn: $dsn)->tryAcquire());

        $clients = $admin->call('CLIENT', 'LIST');
        self::assertMatchesRegularExpression("/ db=$database .*cmd=eval user=$user\\b/", $clients);
    }

    public function testSentinelIsReachedBySymfonysForms(): void
    {
        $deployment = RedisSentinel::start(sentinels: 1);
        $this->lock(dsn: $deployment->dsn() . '/2')->acquire();
        $deployment->servers[0]->call('ACL', 'SETUSER', 'default', '>pw');
        $hosts = self::query('host[%s]', $deployment->sentinels);

        $this->assertEachFindsItTaken([
            "redis:pw@?$hosts&redis_sentinel=locks&dbindex=2",
            "redis://pw@{$deployment->sentinels[0]->address()}/2?sentinel_master=locks",
        ]);
    }

    public function testAClusterIsReachedBySymfonysAndPhpredissForms(): void
    {
        $cluster = RedisCluster::start();
        $this->lock(dsn: $cluster->dsn())->acquire();
        array_map(fn (RedisServer $node) => $node->call('ACL', 'SETUSER', 'default', '>pw'), $cluster->nodes);

        $this->assertEachFindsItTaken([
            'redis:pw@?' . self::query('host[%s]', $cluster->nodes) . '&redis_cluster=1&failover=slaves',
            "redis://:pw@{$cluster->nodes[0]->address()}?redis_cluster=true",
            self::query('seed[]=%s', $cluster->nodes) . '&auth=pw&timeout=2&read_timeout=2&failover=error',
        ]);
    }

    /** @param list<RedisServer> $servers */
    private static function query(string $format, array $servers): string
    {
        return implode('&', array_map(fn (RedisServer $server) => sprintf($format, $server->address()), $servers));
    }

    /** @param list<string> $dsns */
    private function assertEachFindsItTaken(array $dsns): void
    {
        foreach ($dsns as $dsn) {
            self::assertFalse($this->elsewhere(fn () => $this->lock(dsn: $dsn)->tryAcquire()), $dsn);
        }
    }
}
