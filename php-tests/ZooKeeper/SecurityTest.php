<?php

declare(strict_types=1);

namespace DistLock\Tests\ZooKeeper;

use DistLock\StoreException;
use DistLock\Support\Loopback;
use DistLock\Support\TempDir;
use DistLock\Support\ZooKeeperClient;
use DistLock\Support\ZooKeeperServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Certificates;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\SharedStoreCase;
use DistLock\Tests\Harness\ZooKeeperBackend;
use RuntimeException;

/**
 * TLS, logins and ACLs, on a server that has a plain port and a secure one.
 *
 * @method ZooKeeperBackend store()
 */
final class SecurityTest extends SharedStoreCase
{
    private static Certificates $certificates;
    private static TempDir $directory;
    private static int $securePort;

    protected function setUp(): void
    {
        parent::setUp();
        // A new JVM takes its time over its first handshake.
        $this->awaitService($this->secureDsn());
    }

    public function testALockIsTakenRenewedAndHandedOverUnderTlsAlsoInAForkedChild(): void
    {
        $lock = $this->lock(6 * $this->lease, dsn: $this->secureDsn());
        $lock->acquire();
        $waiter = $this->waiter($this->lock(dsn: $this->secureDsn()));

        self::assertIsRenewed($lock);
        self::assertHandsOver($lock, $waiter);
    }

    public function testTheServersCertificateIsVerified(): void
    {
        $stranger = new Certificates();

        $this->assertRefused($this->secureDsn(['cafile' => $stranger->ca]), 'UnknownIssuer');
        $this->assertRefused($this->secureDsn(['peer_name' => 'other.test']), 'not valid for name');
    }

    public function testAMissingClientCertificateOrPlainTextOnTheSecurePortIsAnError(): void
    {
        $this->assertRefused($this->secureDsn(['local_cert' => null, 'local_pk' => null]), 'ertificate');
        $this->assertRefused('zookeeper://127.0.0.1:' . self::$securePort, 'TLS');
    }

    /**
     * @testWith ["digest"]
     *           ["sasl"]
     */
    public function testALoginsNodesAreItsOwn(string $scheme): void
    {
        $dsn = fn (string $login) => "zookeeper://$login@{$this->address()}?auth=$scheme&prefix=$scheme";
        $lock = $this->lock(dsn: $dsn('app:s3cr%40t'));
        $lock->acquire();

        self::assertFalse($this->elsewhere($lock->tryAcquire(...)));
        $lock->release();
        $this->assertRefused($dsn('app:s3cr-wrong'), $scheme === 'sasl' ? 'authentication failed' : 'ACL');
        $this->assertRefused("zookeeper://{$this->address()}?prefix=$scheme", 'ACL');
        $list = fn () => $this->store()->session(fn (ZooKeeperClient $client) => $client->children("/$scheme"));
        self::assertSame(ZooKeeperClient::NO_AUTH, self::assertThrows(RuntimeException::class, $list)->getCode());
    }

    /**
     * @testWith ["digest"]
     *           ["sasl"]
     */
    public function testALoginIsRepeatedOnANewConnection(string $scheme): void
    {
        $dsn = str_replace('://', '://app:s3cr%40t@', $this->store()->faultyDsn()) . "?auth=$scheme&prefix=$scheme";
        $lock = $this->lock(dsn: $dsn);
        $lock->acquire();

        $this->network()->cutExisting();
        $lock->release();

        self::assertTrue($this->elsewhere($lock->tryAcquire(...)));
    }

    public function testOpenNodesAreSharedBetweenLogins(): void
    {
        $this->lock(dsn: "zookeeper://one:pw@{$this->address()}?acl=open")->acquire();

        $this->assertTaken();
    }

    public function testAClientCertificateCanOwnNodesButNobodyCannot(): void
    {
        self::assertGreaterThan(0, Grant::of($this->lock(dsn: $this->secureDsn() . '&acl=creator&prefix=x509'))->fence);

        $this->assertRefused($this->store()->dsn() . '?prefix=x509', 'ACL');
        $this->assertRefused($this->store()->dsn() . '?acl=creator', 'needs a password');
    }

    protected static function startBackend(): Backend
    {
        [self::$certificates, self::$directory] = [new Certificates(), new TempDir()];
        [$keyStore, $logins] = [self::$directory->path . '/server.pem', self::$directory->path . '/jaas.conf'];
        $parts = [self::$certificates->serverKey, self::$certificates->serverCertificate];
        file_put_contents($keyStore, array_map(file_get_contents(...), $parts));
        $module = 'org.apache.zookeeper.server.auth.DigestLoginModule';
        file_put_contents($logins, "Server { $module required user_app=\"s3cr@t\"; };");
        $settings = [
            'secureClientPort' => self::$securePort = Loopback::freePort(),
            'secureClientPortAddress' => '127.0.0.1',
            'serverCnxnFactory' => 'org.apache.zookeeper.server.NettyServerCnxnFactory',
            'ssl.keyStore.location' => $keyStore,
            'ssl.trustStore.location' => self::$certificates->ca,
            'ssl.trustStore.type' => 'PEM',
            'ssl.hostnameVerification' => 'false',
            'authProvider.sasl' => 'org.apache.zookeeper.server.auth.SASLAuthenticationProvider',
        ];

        return new ZooKeeperBackend([ZooKeeperServer::start($settings, ["-Djava.security.auth.login.config=$logins"])]);
    }

    private function assertRefused(string $dsn, string $cause): void
    {
        $lock = $this->lock(dsn: $dsn);
        $error = self::assertThrows(StoreException::class, $lock->tryAcquire(...), $cause);

        self::assertStringNotContainsString('s3cr', $error->getMessage() . print_r($lock, true));
    }

    private function address(): string
    {
        return $this->store()->servers[0]->address();
    }

    /** @param array<string, string|null> $options */
    private function secureDsn(array $options = []): string
    {
        $options += [
            'cafile' => self::$certificates->ca,
            'local_cert' => self::$certificates->clientCertificate,
            'local_pk' => self::$certificates->clientKey,
        ];

        return 'zookeepers://127.0.0.1:' . self::$securePort . '?timeout=4&' . http_build_query(['ssl' => $options]);
    }
}
