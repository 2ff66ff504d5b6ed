<?php

declare(strict_types=1);

namespace DistLock\Tests\Sql\MySql;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\MySqlServer;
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
        $files = self::certificates();

        return SqlBackend::mysql(self::SETTINGS + [
            'ssl-ca' => $files->ca,
            'ssl-cert' => $files->serverCertificate,
            'ssl-key' => $files->serverKey,
        ]);
    }

    public function testAUnixSocketLeadsToTheSameLock(): void
    {
        $this->assertLocksThrough($this->store()->dsn() . '?unix_socket=' . $this->server()->socket());
    }

    public function testAFirstLoginWorksWithAndWithoutTlsAndSoDoesTheNext(): void
    {
        foreach (['plain' => '', 'secure' => '?ssl-mode=REQUIRED'] as $user => $options) {
            $this->createUser($user);
            $this->server()->execute("GRANT ALL ON shop.* TO $user");

            $this->assertLocksThrough($this->dsnOf($user) . $options);
            $this->assertLocksThrough($this->dsnOf($user) . $options);
        }
    }

    public function testAnAdministratorWhomReadOnlyDoesNotBindIsRefusedToo(): void
    {
        $this->beImpatient();
        $this->createUser('boss');
        $this->server()->execute('GRANT ALL ON *.* TO boss');
        $lock = $this->lock(dsn: $this->dsnOf('boss'));
        Grant::of($lock);
        $this->server()->setReadOnly(true);
        try {
            self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'read-only');
        } finally {
            $this->server()->setReadOnly(false);
        }
    }

    public function testRenewalsThatWaitTheirTurnOnASlowServerAreNotSentAgain(): void
    {
        $locks = array_map(fn (int $number) => $this->lock(9.0, key: "$this->key-$number"), range(1, 100));
        array_map(fn (DistLock $lock) => $lock->acquire(), $locks);
        $lastTaken = Clock::now();
        $this->server()->execute('CREATE TRIGGER slow BEFORE UPDATE ON distlock FOR EACH ROW DO SLEEP(0.02)');
        try {
            $before = $this->server()->status('COM_UPDATE');
            // Requests run in order, so the second round begins behind any copies of the first.
            self::assertWithin(12.0, fn () => Clock::now() + $locks[0]->remaining() > $lastTaken + 13.0, 'two rounds');

            self::assertLessThan(210, $this->server()->status('COM_UPDATE') - $before);
        } finally {
            $this->server()->execute('DROP TRIGGER slow');
        }
    }

    public function testAReleaseThatIsADeadlocksVictimIsSentAgain(): void
    {
        $holder = $this->holder();
        $rival = $this->server()->administer();
        $rival->exec('CREATE TABLE ballast (id int)');
        $rival->beginTransaction();
        // The lighter transaction is the victim.
        $rival->exec('INSERT INTO ballast VALUES ' . implode(',', array_fill(0, 100, '(1)')));
        $row = "name = 'distlock:$this->key'";
        $rival->query("SELECT 1 FROM distlock WHERE $row LOCK IN SHARE MODE")->fetchAll();
        $holder->send();
        Clock::waitUntil(fn () => $this->server()->status('INNODB_ROW_LOCK_CURRENT_WAITS') > 0, 'the release to block');

        $rival->query("SELECT 1 FROM distlock WHERE $row FOR UPDATE")->fetchAll();
        $rival->rollBack();

        $holder->result();
        // MySQL lets the rival go first instead, so there the release only waits.
        if (MySqlServer::isMariaDb()) {
            self::assertGreaterThan(0, $this->server()->status('INNODB_DEADLOCKS'));
        }
        $this->assertFree();
    }

    protected function server(): MySqlServer
    {
        return $this->store()->server;
    }

    protected function createUser(string $name): void
    {
        $this->server()->execute("CREATE USER $name IDENTIFIED BY '" . self::PASSWORD . "'");
    }

    protected function createCertificateUser(): void
    {
        $this->server()->execute('CREATE USER by_certificate REQUIRE X509', 'GRANT ALL ON shop.* TO by_certificate');
    }

    protected function dropIdleSessions(bool $drops): void
    {
        $this->server()->execute('SET GLOBAL wait_timeout = ' . ($drops ? 1 : 'DEFAULT'));
    }

    protected function useAwkwardDefaults(bool $uses): void
    {
        $awkward = ['autocommit' => '0', 'sql_mode' => "'ANSI,NO_BACKSLASH_ESCAPES'", 'time_zone' => "'-11:00'"];
        foreach ($awkward + ['sql_safe_updates' => '1'] as $name => $value) {
            $this->server()->execute("SET GLOBAL $name = " . ($uses ? $value : 'DEFAULT'));
        }
    }

    protected function nameAsText(): string
    {
        return 'name';
    }
}
