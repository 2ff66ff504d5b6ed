<?php

declare(strict_types=1);

namespace DistLock\Tests\Cli;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\ZooKeeperServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Certificates;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Tests\Harness\FileBackend;
use DistLock\Tests\Harness\RedisBackend;
use DistLock\Tests\Harness\RedlockBackend;
use DistLock\Tests\Harness\SqlBackend;
use DistLock\Tests\Harness\TestCase;
use DistLock\Tests\Harness\ZooKeeperBackend;
use SensitiveParameterValue;

/**
 * What doctor is told about each store.
 *
 * @large
 */
final class DiagnosisTest extends TestCase
{
    private Backend $store;

    protected function setUp(): void
    {
        parent::setUp();
        ini_set('distlock.timeout', '10');
    }

    protected function tearDown(): void
    {
        parent::tearDown();
        $this->store->shutDown();
    }

    public function testRedisWithReplicas(): void
    {
        $this->store = new RedisBackend();
        $this->assertFinds(['appendonly off']);

        $replica = $this->store->server->startReplica();
        $this->assertFinds(['appendonly off', 'behind a plain redis://']);
        $this->assertFinds(['appendonly off', 'replicas=0 does not wait'], '?replicas=0');
        $this->assertFinds(['appendonly off'], '?replicas=1');
        $replica->stop();
    }

    public function testAQuorumNamesItsMembersAndDoesWithoutAMinority(): void
    {
        $this->store = new RedlockBackend(3, 1.0);
        [$first, $second, $third] = $this->store->servers;
        $this->assertFinds([]);

        $first->call('CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lru');
        $second->kill();
        $this->assertFinds(["{$first->address()} has the maxmemory-policy", 'Not checked: a member']);
        self::assertSame([], DistLock::keys($this->store->dsn()));

        $third->kill();
        $this->iniSet('zend.exception_ignore_args', '0');
        foreach ([DistLock::keys(...), DistLock::diagnose(...)] as $method) {
            $error = self::assertThrows(StoreException::class, fn () => $method($this->store->dsn()), 'no majority');
            self::assertInstanceOf(SensitiveParameterValue::class, $error->getTrace()[0]['args'][0]);
        }
    }

    public function testTlsThatVerifiesLessThanAll(): void
    {
        $files = new Certificates(['localhost']);
        $this->store = new RedisBackend([
            '--tls-cert-file', $files->serverCertificate, '--tls-key-file', $files->serverKey,
            '--tls-ca-cert-file', $files->ca, '--tls-auth-clients', 'no',
        ]);
        $dsn = "rediss://localhost:{$this->store->server->port}?ssl[cafile]=$files->ca";
        $findings = fn (string $options) => implode("\n", DistLock::diagnose($dsn . $options));

        self::assertStringNotContainsString('TLS', $findings(''));
        self::assertStringContainsString('verifies nothing', $findings('&ssl[verify_peer]=0'));
        self::assertStringContainsString('does not verify the name', $findings('&ssl[verify_peer_name]=0'));
    }

    public function testMySql(): void
    {
        $this->store = SqlBackend::mysql();
        $this->store->server->execute('SET GLOBAL innodb_flush_log_at_trx_commit = 1', 'SET GLOBAL sync_binlog = 1');
        $this->assertFinds([]);

        $this->store->server->execute('SET GLOBAL innodb_flush_log_at_trx_commit = 2');
        $this->assertFinds(['innodb_flush_log_at_trx_commit=1']);
    }

    public function testPostgreSql(): void
    {
        $this->store = SqlBackend::postgres(['fsync' => 'off', 'synchronous_commit' => 'off']);

        $this->assertFinds(['synchronous_commit off', 'fsync off']);
    }

    public function testEtcd(): void
    {
        $this->store = new EtcdBackend();
        $this->store->requireLogin('app', 'secret');
        $this->assertFinds(['a single member'], '?user=app&password=secret');
        $this->store->shutDown();

        $this->store = new EtcdBackend(size: 3);
        $this->assertFinds([]);
    }

    public function testZooKeeper(): void
    {
        $this->store = new ZooKeeperBackend([ZooKeeperServer::start()]);

        $this->assertFinds(['a single member']);
    }

    public function testADirectory(): void
    {
        $this->store = new FileBackend();
        (new DistLock('key', dsn: $this->store->dsn()))->synchronized(fn () => null);
        chmod($this->store->path, 0770);
        $this->assertFinds([]);

        chmod($this->store->path, 0777);
        $this->assertFinds(['Any user may write']);
    }

    /** @param list<string> $expected a part of each finding */
    private function assertFinds(array $expected, string $options = ''): void
    {
        $findings = DistLock::diagnose($this->store->dsn() . $options);

        self::assertCount(count($expected), $findings, implode("\n", $findings));
        array_map(self::assertStringContainsString(...), $expected, $findings);
    }
}
