<?php

declare(strict_types=1);

namespace DistLock\Support;

use PDO;

/** The newest PostgreSQL that Debian's packages have installed. */
final class PostgresServer extends SqlServer
{
    /** Each user logs in by the method of the first line that names it. */
    private const ACCESS = <<<'HBA'
        local all postgres trust
        local all all md5
        hostssl all by_certificate 127.0.0.1/32 cert
        host all in_clear 127.0.0.1/32 password
        host all all 127.0.0.1/32 md5
        HBA;

    /**
     * PostgreSQL and PgBouncer refuse to run as root.
     *
     * @return list<string> what to put before a command that works in $directory
     */
    public static function unprivileged(TempDir $directory): array
    {
        $inDirectory = ['env', "--chdir=$directory->path"];
        if (posix_geteuid() !== 0) {
            return $inDirectory;
        }
        chown($directory->path, 'postgres');

        return [...$inDirectory, 'setpriv', '--reuid=postgres', '--regid=postgres', '--clear-groups'];
    }

    public function driver(): string
    {
        return 'pgsql';
    }

    public function administer(): PDO
    {
        return $this->connectTo(self::DATABASE);
    }

    public function setReadOnly(bool $isReadOnly): void
    {
        $value = $isReadOnly ? 'on' : 'off';
        $this->execute("ALTER SYSTEM SET default_transaction_read_only = $value", 'SELECT pg_reload_conf()');
        Clock::waitUntil(fn (): bool => $this->column('SHOW transaction_read_only') === [$value], 'the setting');
    }

    public function connections(): int
    {
        return $this->number("SELECT COUNT(*) FROM pg_stat_activity WHERE usename = '" . self::USER . "'");
    }

    /** SIGKILL would leave its shared memory behind. */
    public function kill(): void
    {
        if ($this->isRunning()) {
            $this->resume();
            $this->process->signal(SIGQUIT);
            $this->process->wait();
        }
    }

    protected function install(): void
    {
        $options = ['--no-sync', '--username=postgres', '--auth=trust', '--encoding=UTF8', '--locale=C'];
        self::run([...$this->program('initdb'), ...$options, 'data']);
        file_put_contents("{$this->directory->path}/data/pg_hba.conf", self::ACCESS);
    }

    protected function command(): array
    {
        $addresses = ['-h', '127.0.0.1', '-p', (string) $this->port, '-k', $this->directory->path];

        return [...$this->program('postgres'), '-D', 'data', ...$addresses, ...$this->options()];
    }

    protected function createDatabase(): void
    {
        [$database, $user, $password] = [self::DATABASE, self::USER, self::PASSWORD];
        array_map($this->connectToServer()->exec(...), [
            // SCRAM is slow by design, and tests connect thousands of times.
            "SET password_encryption = 'md5'",
            "CREATE USER $user PASSWORD '$password'",
            "CREATE DATABASE $database OWNER $user",
        ]);
    }

    protected function connectToServer(): PDO
    {
        return $this->connectTo('postgres');
    }

    private function connectTo(string $database): PDO
    {
        return new PDO("pgsql:host={$this->directory->path};port=$this->port;dbname=$database", 'postgres');
    }

    /** @return list<string> */
    private function program(string $name): array
    {
        $found = glob("/usr/lib/postgresql/*/bin/$name") ?: [$name];
        natsort($found);

        return [...self::unprivileged($this->directory), end($found)];
    }
}
