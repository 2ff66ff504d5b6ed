<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\TempDir;
use OpenSSLAsymmetricKey;
use OpenSSLCertificate;
use RuntimeException;

/**
 * A throwaway authority, and a server's and a client's certificate signed by it. Each property is
 * the path of a PEM file that every user can read. The files go away with this object.
 */
final class Certificates
{
    public readonly string $ca;
    public readonly string $serverCertificate;
    public readonly string $serverKey;
    public readonly string $clientCertificate;
    public readonly string $clientKey;

    private readonly TempDir $directory;
    /** @var array{config: string, digest_alg: string} */
    private readonly array $options;

    /**
     * @param list<string> $serverNames the host names and IP addresses that the server's certificate is good for
     * @param string $clientName the client's common name, which some servers take for its user name
     */
    public function __construct(array $serverNames = ['localhost', '127.0.0.1', '::1'], string $clientName = 'distlock')
    {
        $this->directory = new TempDir();
        chmod($this->directory->path, 0755);
        $this->options = [
            'config' => $this->write('openssl.cnf', self::configuration($serverNames)),
            'digest_alg' => 'sha256',
        ];

        $authority = $this->issue('ca', 'Test authority ' . bin2hex(random_bytes(4)));
        $this->ca = $this->save('ca', ...$authority)[0];
        [$this->serverCertificate, $this->serverKey]
            = $this->save('server', ...$this->issue('server', $serverNames[0], ...$authority));
        [$this->clientCertificate, $this->clientKey]
            = $this->save('client', ...$this->issue('client', $clientName, ...$authority));
    }

    /** @param list<string> $serverNames */
    private static function configuration(array $serverNames): string
    {
        $names = implode(',', array_map(
            static fn (string $name): string => (filter_var($name, FILTER_VALIDATE_IP) ? 'IP:' : 'DNS:') . $name,
            $serverNames,
        ));

        // Servers that talk to each other show their certificate as clients too.
        return <<<CNF
            [req]
            default_bits = 2048
            distinguished_name = subject
            [subject]
            [ca]
            basicConstraints = critical,CA:TRUE
            keyUsage = critical,keyCertSign
            subjectKeyIdentifier = hash
            [server]
            basicConstraints = CA:FALSE
            extendedKeyUsage = serverAuth,clientAuth
            subjectAltName = $names
            [client]
            basicConstraints = CA:FALSE
            extendedKeyUsage = clientAuth

            CNF;
    }

    /** @return array{OpenSSLCertificate, OpenSSLAsymmetricKey} */
    private function issue(
        string $role,
        string $name,
        ?OpenSSLCertificate $issuer = null,
        ?OpenSSLAsymmetricKey $issuerKey = null,
    ): array {
        $key = openssl_pkey_new(
            ['private_key_type' => OPENSSL_KEYTYPE_EC, 'curve_name' => 'prime256v1'] + $this->options,
        );
        $request = openssl_csr_new(['commonName' => $name], $key, $this->options);
        $options = ['x509_extensions' => $role] + $this->options;
        $certificate = openssl_csr_sign($request, $issuer, $issuerKey ?? $key, 2, $options, random_int(1, 1 << 30))
            ?: throw new RuntimeException("Cannot sign the $role certificate: " . openssl_error_string());

        return [$certificate, $key];
    }

    /** @return array{string, string} the paths of the certificate and of the key */
    private function save(string $role, OpenSSLCertificate $certificate, OpenSSLAsymmetricKey $key): array
    {
        openssl_x509_export($certificate, $certificateText);
        openssl_pkey_export($key, $keyText, null, $this->options);

        return [$this->write("$role.crt", $certificateText), $this->write("$role.key", $keyText)];
    }

    private function write(string $name, string $text): string
    {
        $path = "{$this->directory->path}/$name";
        file_put_contents($path, $text);
        chmod($path, 0644);

        return $path;
    }
}
