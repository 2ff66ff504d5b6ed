<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\Certificates;
use DistLock\Tests\Harness\RedisCase;

/** A server is trusted only as far as the DSN says. Its certificate names localhost, and no address. */
final class TlsTest extends RedisCase
{
    use TlsServers;

    private Certificates $certificates;

    protected function serverArguments(): array
    {
        $this->certificates = new Certificates(['localhost']);

        return [...self::tlsArguments($this->certificates), '--tls-auth-clients', 'optional'];
    }

    /**
     * @testWith ["TLSv1.2"]
     *           ["TLSv1.3"]
     */
    public function testCallsRenewalsAndWakeUpsWorkWithACaFileOver(string $protocol): void
    {
        $this->redis->call('CONFIG', 'SET', 'tls-protocols', $protocol);
        $lock = $this->lock($this->lease, dsn: $this->dsn(['cafile' => $this->certificates->ca]));
        $lock->acquire();
        $waiter = $this->waiter($lock);

        Clock::waitUntil(fn () => $this->redis->call('PUBSUB', 'CHANNELS') !== [], 'the waiter to subscribe');
        self::assertIsRenewed($lock);
        self::assertHandsOver($lock, $waiter);
    }

    public function testAnUnknownAuthorityIsRefusedBeforeThePasswordIsSent(): void
    {
        $stranger = new Certificates();
        $this->redis->call('CONFIG', 'RESETSTAT');

        $this->assertRefused($this->dsn([], ':secret@localhost'), 'TLS: ');
        $this->assertRefused($this->dsn(['cafile' => $stranger->ca], ':secret@localhost'), 'UnknownIssuer');
        $this->assertRefused($this->dsn(['cafile' => $stranger->ca, 'verify_peer_name' => '0']), 'UnknownIssuer');

        self::assertSame(0, $this->store()->callsOf('auth'));
    }

    public function testAnotherNameIsRefusedUnlessTheDsnGivesTheRightOneOrWaivesIt(): void
    {
        $trust = ['cafile' => $this->certificates->ca];

        $this->assertRefused($this->dsn($trust, '127.0.0.1'), 'not valid for name');
        $this->assertRefused($this->dsn($trust + ['peer_name' => 'elsewhere.test']), 'elsewhere.test');
        $this->assertServed($this->dsn($trust + ['peer_name' => 'localhost'], '127.0.0.1'));
        $this->assertServed($this->dsn($trust + ['verify_peer_name' => 'false'], '127.0.0.1'));
    }

    public function testVerificationCanBeTurnedOffInEitherSpelling(): void
    {
        $this->assertServed($this->dsn(['verify_peer' => '0'], '127.0.0.1'));
        $this->assertServed($this->dsn(['allow_self_signed' => '1']));
        $this->assertServed("tls://{$this->redis->address()}?stream[verify_peer]=0");
    }

    public function testAuthoritiesComeFromADirectoryOrFromTheSystem(): void
    {
        $this->assertServed($this->dsn(['capath' => dirname($this->certificates->ca)]));

        $environment = ['SSL_CERT_FILE' => $this->certificates->ca, 'DISTLOCK_DSN' => $this->dsn([])];
        $attempt = self::script('attempt', $environment);
        self::assertSame('served', json_decode(self::outputOf($attempt))->outcome);
    }

    public function testAServerThatDemandsAClientCertificateGetsIt(): void
    {
        $this->redis->call('CONFIG', 'SET', 'tls-auth-clients', 'yes');
        $trust = ['cafile' => $this->certificates->ca];
        $stranger = new Certificates();
        $both = "{$this->redis->directory->path}/both.pem";
        file_put_contents($both, array_map(
            file_get_contents(...),
            [$this->certificates->clientCertificate, $this->certificates->clientKey],
        ));

        $this->assertServed($this->dsn(self::tlsOptions($this->certificates)));
        $this->assertServed($this->dsn($trust + ['local_cert' => $both]));
        $this->assertRefused($this->dsn($trust), 'CertificateRequired');
        $this->assertRefused($this->dsn($trust + self::tlsOptions($stranger)), 'UnknownCA');
    }

    public function testAFileThatIsMissingOrWrongIsNamed(): void
    {
        $options = self::tlsOptions($this->certificates);

        foreach (array_keys($options) as $name) {
            $this->assertRefused($this->dsn([$name => "/nowhere/$name"] + $options), "/nowhere/$name");
        }
        $this->assertRefused($this->dsn(['local_pk' => $this->certificates->serverKey] + $options), 'KeyMismatch');
    }

    public function testRotatedFilesAreReadOnReconnecting(): void
    {
        $this->beImpatient();
        $next = new Certificates(['localhost']);
        $lock = $this->lock(dsn: $this->dsn(self::tlsOptions($this->certificates)));
        self::assertTrue(self::isServed($lock));

        foreach (glob(dirname($next->ca) . '/*') as $file) {
            copy($file, dirname($this->certificates->ca) . '/' . basename($file));
        }
        $this->redis->restart();

        self::assertWithin(2.0, fn () => self::isServed($lock), 'the new files to be read');
    }

    public function testThereIsNoFallbackBetweenTlsAndPlainText(): void
    {
        $this->beImpatient();
        $plain = RedisServer::start();

        $this->assertRefused("rediss://{$plain->address()}?ssl[verify_peer]=0", $plain->address());
        $this->assertRefused($this->redis->dsn(), $this->redis->address());

        self::assertSame([], $plain->items('KEYS', '*'));
    }

    /** @param array<string, string> $options */
    private function dsn(array $options, string $host = 'localhost'): string
    {
        return "rediss://$host:{$this->redis->port}?" . http_build_query(['ssl' => $options]);
    }

    private function assertServed(string $dsn): void
    {
        self::assertNotEmpty($this->lock(dsn: $dsn)->trySynchronized($this->traces(...)));
    }

    private function assertRefused(string $dsn, string $cause): void
    {
        self::assertThrows(StoreException::class, $this->lock(dsn: $dsn)->tryAcquire(...), $cause);
        self::assertSame([], $this->traces());
    }
}
