<?php

declare(strict_types=1);

namespace DistLock\Tests\Sql\Postgres;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\SqlBackend;
use DistLock\Tests\Sql\Encryption;
use DistLock\Tests\Sql\TableCase;

/** @large */
final class TableTest extends TableCase
{
    use Encryption;

    protected static function startBackend(): Backend
    {
        $backend = SqlBackend::postgres(self::SETTINGS);
        $files = self::certificates();
        // The server takes only a key that is its own.
        $key = "{$backend->server->directory->path}/server.key";
        copy($files->serverKey, $key);
        chmod($key, 0600);
        chown($key, fileowner(dirname($key)));
        $backend->server->restart([
            'ssl' => 'on',
            'ssl_ca_file' => $files->ca,
            'ssl_cert_file' => $files->serverCertificate,
            'ssl_key_file' => $key,
        ]);

        return $backend;
    }

    public function testTlsIsUsedWhereItIsOffered(): void
    {
        $this->assertLocksThrough($this->store()->dsn());
        $this->lock()->acquire();

        $sessions = "pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE query LIKE '%$this->key%' AND usename = 'app'";
        self::assertSame(['true'], $this->server()->column("SELECT DISTINCT ssl::text FROM $sessions"));
    }

    public function testAUnixSocketLeadsToTheSameLock(): void
    {
        $server = $this->server();

        $this->assertLocksThrough(str_replace('127.0.0.1', $server->directory->path, $server->pdoDsn()));
    }

    public function testAPasswordIsSentInClearTextOnlyWhereTlsIsRequired(): void
    {
        $this->createUser('in_clear');
        $this->server()->execute('GRANT app TO in_clear');
        $dsn = $this->dsnOf('in_clear');

        self::assertThrows(StoreException::class, $this->lock(dsn: $dsn)->acquire(...), 'clear text');
        $this->assertLocksThrough("$dsn?sslmode=require");
    }

    public function testAUserWithASchemaOfItsOwnFindsTheSameTable(): void
    {
        $this->createUser('tenant');
        $this->server()->execute('GRANT app TO tenant', 'CREATE SCHEMA AUTHORIZATION tenant');
        $this->store()->wipe();
        $this->server()->execute('ALTER DEFAULT PRIVILEGES FOR ROLE tenant GRANT ALL ON TABLES TO app');

        $this->assertLocksThrough($this->dsnOf('tenant'));
    }

    public function testTheFirstWaiterIsNotifiedOfARelease(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $waiter = $this->waiter($this->faultyLock());
        $listeners = "SELECT COUNT(*) FROM pg_stat_activity WHERE query LIKE '%; LISTEN distlock%' AND state = 'idle'";
        Clock::waitUntil(fn () => $this->server()->number($listeners) > 0, 'the waiter to listen');
        $this->network()->dropServerMessage('distlock_');

        // It gets in even though the notification is lost.
        self::assertHandsOver($lock, $waiter);

        self::assertSame(0, $this->network()->armedFaults());
    }

    public function testAStandbyIsRefused(): void
    {
        $this->beImpatient();
        $lock = $this->lock();
        Grant::of($lock);
        $signal = "{$this->server()->directory->path}/data/standby.signal";
        touch($signal);
        $this->server()->restart();
        try {
            self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'read-only');
        } finally {
            $this->server()->execute('SELECT pg_promote()');
        }
    }

    protected function createUser(string $name): void
    {
        $this->server()->execute("CREATE USER $name PASSWORD '" . self::PASSWORD . "'");
    }

    protected function createCertificateUser(): void
    {
        $this->server()->execute('CREATE USER by_certificate IN ROLE app');
    }

    protected function dropIdleSessions(bool $drops): void
    {
        $this->server()->execute('ALTER USER app SET idle_session_timeout = ' . ($drops ? 1000 : 0));
    }

    protected function useAwkwardDefaults(bool $uses): void
    {
        $awkward = [
            'default_transaction_isolation' => 'serializable',
            'standard_conforming_strings' => 'off',
            'search_path' => 'nowhere',
            'timezone' => "'Pacific/Niue'",
        ];
        foreach ($awkward as $name => $value) {
            $this->server()->execute("ALTER USER app SET $name = " . ($uses ? $value : 'DEFAULT'));
        }
    }

    protected function nameAsText(): string
    {
        return "convert_from(name, 'UTF8')";
    }
}
