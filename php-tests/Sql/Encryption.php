<?php

declare(strict_types=1);

namespace DistLock\Tests\Sql;

use DistLock\StoreException;
use DistLock\Tests\Harness\Certificates;
use DistLock\Tests\Harness\Grant;

/** For a TableCase whose server has the certificates() of this trait, good for 127.0.0.1 alone. */
trait Encryption
{
    private static ?Certificates $certificates = null;

    protected static function certificates(): Certificates
    {
        return self::$certificates ??= new Certificates(['127.0.0.1'], 'by_certificate');
    }

    /** Makes the user "by_certificate", who needs a client certificate and may lock. */
    abstract protected function createCertificateUser(): void;

    public function testTlsHidesTheTrafficAndIsVerifiedAgainstTheNamedAuthority(): void
    {
        $this->network()->countRequestsWith($this->key);

        $proxied = strtok($this->store()->faultyDsn(), '?');
        $this->assertLocksThrough("$proxied?sslrootcert=" . self::certificates()->ca);

        self::assertSame(0, $this->network()->requests());
    }

    public function testEachSslModeChecksWhatItSays(): void
    {
        $byName = str_replace('127.0.0.1', 'localhost', $this->store()->dsn());
        [$ca, $other] = [self::certificates()->ca, new Certificates()];
        $refusals = [
            'ssl=true' => 'UnknownIssuer',
            'sslmode=verify-full' => 'UnknownIssuer',
            "sslmode=require&sslrootcert=$other->ca" => 'UnknownIssuer',
            "sslmode=verify-full&sslrootcert=$ca" => 'not valid for name',
            'sslrootcert=/missing.pem' => '/missing.pem',
        ];
        foreach ($refusals as $options => $cause) {
            self::assertThrows(StoreException::class, $this->lock(dsn: "$byName?$options")->acquire(...), $cause);
        }
        foreach (['sslmode=require', "sslmode=verify-ca&sslrootcert=$ca"] as $options) {
            $this->assertLocksThrough("$byName?$options");
        }
    }

    public function testAClientCertificateLogsIn(): void
    {
        Grant::of($this->lock());
        $this->createCertificateUser();
        $files = self::certificates();
        $dsn = $this->server()->dsn(login: 'by_certificate') . "?sslrootcert=$files->ca";

        self::assertThrows(StoreException::class, $this->lock(dsn: $dsn)->acquire(...));
        $this->assertLocksThrough("$dsn&sslcert=$files->clientCertificate&sslkey=$files->clientKey");
    }
}
