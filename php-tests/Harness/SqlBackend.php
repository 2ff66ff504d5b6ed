<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\FaultProxy;
use DistLock\Support\MySqlServer;
use DistLock\Support\PgBouncer;
use DistLock\Support\PostgresServer;
use DistLock\Support\SqlServer;
use PDOException;

/** One database server, which clients reach directly or through a pooler. */
final class SqlBackend implements Backend
{
    private const MISSING_TABLE = ['42S02', '42P01'];

    private ?FaultProxy $proxy = null;

    private function __construct(public readonly SqlServer $server, private readonly ?PgBouncer $pooler = null)
    {
    }

    /**
     * Neither server waits for the disk: a commit still survives their crash.
     *
     * @param array<string, string> $settings
     */
    public static function mysql(array $settings = []): self
    {
        return new self(new MySqlServer($settings + ['innodb-flush-log-at-trx-commit' => '2', 'sync-binlog' => '0']));
    }

    /** @param array<string, string> $settings */
    public static function postgres(array $settings = [], bool $isPooled = false): self
    {
        $server = new PostgresServer($settings + ['fsync' => 'off']);

        return new self($server, $isPooled ? new PgBouncer($server) : null);
    }

    public function dsn(): string
    {
        return $this->server->dsn($this->pooler?->port);
    }

    /** Without TLS, so that the proxy can read the traffic. */
    public function faultyDsn(): string
    {
        return $this->server->dsn($this->proxy()->port) . '?sslmode=disable';
    }

    public function network(): Network
    {
        return new Network([$this->proxy()]);
    }

    public function shortLease(): float
    {
        return 0.6;
    }

    public function waiterCount(string $key): int
    {
        $now = (int) (microtime(true) * 1e6);
        $names = $this->select("SELECT name FROM distlock_waiters WHERE expires_at > $now");

        return count(array_filter($names, fn (string $name) => str_ends_with($name, ":$key")));
    }

    /** What is left once the sweep has had its time: a row that nobody holds is only waiting for that. */
    public function storedNames(): array
    {
        return [
            ...$this->select("SELECT name FROM distlock WHERE owner <> ''"),
            ...$this->select('SELECT name FROM distlock_waiters'),
        ];
    }

    /** @return list<string> as storedNames(), less what has expired: that too is only waiting for the sweep */
    public function liveNames(): array
    {
        $isLive = 'expires_at > ' . (int) (microtime(true) * 1e6);

        return [
            ...$this->select("SELECT name FROM distlock WHERE owner <> '' AND $isLive"),
            ...$this->select("SELECT name FROM distlock_waiters WHERE $isLive"),
        ];
    }

    public function wipe(): void
    {
        $this->server->execute('DROP TABLE IF EXISTS distlock', 'DROP TABLE IF EXISTS distlock_waiters');
    }

    public function freeze(): void
    {
        $this->server->freeze();
    }

    public function resume(): void
    {
        $this->server->resume();
    }

    public function crash(): void
    {
        $this->server->kill();
    }

    public function restartEmpty(): void
    {
        $this->server->restart();
        $this->wipe();
    }

    public function recover(): void
    {
        $this->server->isRunning() ? $this->server->resume() : $this->server->restart();
        $this->proxy?->heal();
        $this->proxy?->cutExisting();
    }

    public function shutDown(): void
    {
        $this->proxy?->stop();
        $this->pooler?->stop();
        $this->server->stop();
    }

    private function proxy(): FaultProxy
    {
        return $this->proxy ??= FaultProxy::start($this->pooler->port ?? $this->server->port);
    }

    /** @return list<string> */
    private function select(string $query): array
    {
        try {
            return $this->server->column($query);
        } catch (PDOException $error) {
            return in_array($error->getCode(), self::MISSING_TABLE, true) ? [] : throw $error;
        }
    }
}
