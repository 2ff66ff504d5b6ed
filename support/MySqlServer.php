<?php

declare(strict_types=1);

namespace DistLock\Support;

use PDO;
use RuntimeException;

/** MariaDB, or the MySQL whose binary MYSQL_SERVER names. */
final class MySqlServer extends SqlServer
{
    public static function isMariaDb(): bool
    {
        return !getenv('MYSQL_SERVER');
    }

    public function driver(): string
    {
        return 'mysql';
    }

    public function socket(): string
    {
        return "{$this->directory->path}/mysql.sock";
    }

    public function administer(): PDO
    {
        return new PDO("mysql:unix_socket={$this->socket()};dbname=" . self::DATABASE, 'root');
    }

    public function setReadOnly(bool $isReadOnly): void
    {
        $this->execute('SET GLOBAL read_only = ' . (int) $isReadOnly);
    }

    public function connections(): int
    {
        return $this->number("SELECT COUNT(*) FROM information_schema.processlist WHERE user = '" . self::USER . "'");
    }

    public function status(string $counter): int
    {
        // MySQL's global_status table lacks the Com_ counters.
        $value = $this->column("SHOW GLOBAL STATUS LIKE '$counter'", 1)[0] ?? null;

        return is_numeric($value) ? (int) $value : throw new RuntimeException("No counter $counter");
    }

    protected function install(): void
    {
        mkdir("{$this->directory->path}/tmp");
        self::run(self::isMariaDb()
            ? ['mariadb-install-db', ...$this->files(), '--auth-root-authentication-method=normal', '--skip-test-db']
            : [self::binary(), ...$this->files(), '--initialize-insecure']);
    }

    protected function command(): array
    {
        return [
            self::binary(),
            ...$this->files(),
            "--socket={$this->socket()}",
            "--port=$this->port",
            '--bind-address=127.0.0.1',
            '--skip-name-resolve',
            // MySQL would open a second port, the same for every server.
            '--loose-mysqlx=OFF',
            ...$this->options(),
        ];
    }

    protected function createDatabase(): void
    {
        [$database, $user, $password] = [self::DATABASE, self::USER, self::PASSWORD];
        array_map($this->connectToServer()->exec(...), [
            "CREATE DATABASE $database",
            "CREATE USER $user IDENTIFIED BY '$password'",
            "GRANT ALL ON $database.* TO $user",
        ]);
    }

    protected function connectToServer(): PDO
    {
        return new PDO("mysql:unix_socket={$this->socket()}", 'root');
    }

    private static function binary(): string
    {
        return getenv('MYSQL_SERVER') ?: '/usr/sbin/mariadbd';
    }

    /** @return list<string> */
    private function files(): array
    {
        $path = $this->directory->path;
        // A starting server deletes the temporary tables that it finds, even another's.
        $files = ['--no-defaults', "--datadir=$path/data", "--tmpdir=$path/tmp"];

        return posix_geteuid() === 0 ? [...$files, '--user=root'] : $files;
    }
}
