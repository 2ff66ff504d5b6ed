<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\StoreException;
use DistLock\Support\EtcdServer;
use DistLock\Tests\Harness\Certificates;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Tests\Harness\Grant;

/** A server that has TLS and demands a client certificate. */
final class TlsTest extends EtcdCase
{
    private Certificates $certificates;

    protected function startBackend(): EtcdBackend
    {
        $this->certificates = new Certificates(['127.0.0.1'], 'app');

        return new EtcdBackend([
            ...EtcdServer::QUICK,
            "--cert-file={$this->certificates->serverCertificate}",
            "--key-file={$this->certificates->serverKey}",
            "--trusted-ca-file={$this->certificates->ca}",
            '--client-cert-auth',
        ]);
    }

    public function testHoldsRenewalsAndWaitsWork(): void
    {
        $lock = $this->lock(3 * $this->lease, dsn: $this->dsn());
        $lock->acquire();
        $waiter = $this->waiter($this->lock(dsn: $this->dsn()));

        self::assertIsRenewed($lock);
        self::assertHandsOver($lock, $waiter);
    }

    public function testTheCertificatesNameServesAsTheUser(): void
    {
        $this->store()->requireLogin('app', 'unused');

        self::assertGreaterThan(0, Grant::of($this->lock(dsn: $this->dsn()))->fence);
        $elsewhere = $this->lock(dsn: $this->dsn() . '&prefix=other:');
        self::assertThrows(StoreException::class, $elsewhere->acquire(...), 'permission denied');
    }

    public function testEachMismatchIsRefusedWithItsCause(): void
    {
        $stranger = new Certificates();
        $causes = [
            $this->dsn(['cafile' => $stranger->ca]) => 'UnknownIssuer',
            $this->dsn(['cafile' => null]) => 'certificate',
            $this->dsn(['peer_name' => 'other.example']) => 'not valid for name',
            $this->dsn(['local_cert' => null, 'local_pk' => null]) => 'client certificate',
            $this->dsn(['local_cert' => '/nonexistent.pem']) => 'cannot read /nonexistent.pem',
            $this->store()->dsn() => 'etcds://',
        ];

        foreach ($causes as $dsn => $cause) {
            self::assertThrows(StoreException::class, $this->lock(dsn: $dsn)->tryAcquire(...), $cause);
        }

        self::assertSame([], $this->store()->leases());
    }

    /** @param array<string, string|null> $changes */
    private function dsn(array $changes = []): string
    {
        return "etcds://{$this->server()->address()}?" . http_build_query(['ssl' => $changes + [
            'cafile' => $this->certificates->ca,
            'local_cert' => $this->certificates->clientCertificate,
            'local_pk' => $this->certificates->clientKey,
        ]]);
    }
}
