<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Tests\Harness\Certificates;

/** For tests of servers that speak only TLS. */
trait TlsServers
{
    protected function setUp(): void
    {
        parent::setUp();
        // Handshakes take CPU time, which a loaded machine is short of.
        $this->lease = 2.0;
        ini_set('distlock.timeout', '10');
    }

    /** @return list<string> options for redis-server, which then demands a client certificate */
    private static function tlsArguments(Certificates $certificates): array
    {
        return [
            '--tls-cert-file', $certificates->serverCertificate,
            '--tls-key-file', $certificates->serverKey,
            '--tls-ca-cert-file', $certificates->ca,
        ];
    }

    /** @return array<string, string> the SSL context options of a client that such a server accepts */
    private static function tlsOptions(Certificates $certificates): array
    {
        return [
            'cafile' => $certificates->ca,
            'local_cert' => $certificates->clientCertificate,
            'local_pk' => $certificates->clientKey,
        ];
    }
}
