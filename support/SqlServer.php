<?php

declare(strict_types=1);

namespace DistLock\Support;

use PDO;
use PDOException;
use RuntimeException;

/** A throwaway database server on a free loopback port, with a database and an ordinary user who owns it. */
abstract class SqlServer
{
    public const DATABASE = 'shop';
    public const USER = 'app';
    public const PASSWORD = 'hunter2';

    public readonly int $port;
    public readonly TempDir $directory;
    protected Process $process;
    private readonly int $starter;

    /** @param array<string, string> $settings for the server, over its defaults */
    final public function __construct(protected array $settings = [])
    {
        $this->starter = (int) getmypid();
        $this->directory = new TempDir();
        $this->install();
        $this->port = Loopback::freePort();
        $this->restart();
        $this->createDatabase();
    }

    public function __destruct()
    {
        if (getmypid() === $this->starter) {
            $this->kill();
        }
    }

    /** The scheme of its DSNs, and PDO's name for its driver. */
    abstract public function driver(): string;

    /** A new connection to the database, as its administrator. */
    abstract public function administer(): PDO;

    /** Makes the server refuse writes, or accept them again. */
    abstract public function setReadOnly(bool $isReadOnly): void;

    /** How many connections the ordinary user has open. */
    abstract public function connections(): int;

    abstract protected function install(): void;

    /** @return list<string> */
    abstract protected function command(): array;

    abstract protected function createDatabase(): void;

    /** A connection that works before the database exists. */
    abstract protected function connectToServer(): PDO;

    public function dsn(?int $port = null, string $login = self::USER . ':' . self::PASSWORD): string
    {
        return "{$this->driver()}://$login@127.0.0.1:" . ($port ?? $this->port) . '/' . self::DATABASE;
    }

    public function pdoDsn(): string
    {
        $login = 'user=' . self::USER . ';password=' . self::PASSWORD;

        return "{$this->driver()}:host=127.0.0.1;port=$this->port;dbname=" . self::DATABASE . ";$login";
    }

    /** Runs statements as the administrator, on a connection that neither lingers nor is inherited. */
    public function execute(string ...$statements): void
    {
        array_map($this->administer()->exec(...), $statements);
    }

    /** @return list<string> */
    public function column(string $query, int $index = 0): array
    {
        $result = $this->administer()->query($query) ?: throw new RuntimeException("Cannot run $query");
        /** @var list<resource|string|int> $values */
        $values = $result->fetchAll(PDO::FETCH_COLUMN, $index);

        return array_map(
            static fn ($value): string => (string) (is_resource($value) ? stream_get_contents($value) : $value),
            $values,
        );
    }

    public function number(string $query): int
    {
        return (int) $this->column($query)[0];
    }

    /** @return list<int> */
    public function processIds(): array
    {
        $pid = $this->process->pid;
        $children = explode(' ', (string) @file_get_contents("/proc/$pid/task/$pid/children"));

        return [$pid, ...array_filter(array_map(intval(...), $children))];
    }

    /** The server stops answering, but its port still accepts connections. */
    public function freeze(): void
    {
        // A dead server's id may be another process's by now.
        if ($this->isRunning()) {
            $this->process->freeze();
            array_map(static fn (int $pid): bool => posix_kill($pid, SIGSTOP), $this->processIds());
        }
    }

    public function resume(): void
    {
        if ($this->isRunning()) {
            array_map(static fn (int $pid): bool => posix_kill($pid, SIGCONT), array_reverse($this->processIds()));
        }
    }

    public function isRunning(): bool
    {
        return isset($this->process) && $this->process->isRunning();
    }

    /** A crash: restart() can follow. */
    public function kill(): void
    {
        if (isset($this->process)) {
            $this->process->kill();
        }
    }

    /**
     * Kills the server if it runs, and starts it on the same port, with its data.
     *
     * @param array<string, string> $settings to change
     */
    public function restart(array $settings = []): void
    {
        $this->kill();
        $this->settings = $settings + $this->settings;
        $command = $this->command();
        $this->process = new Process($command, log: "{$this->directory->path}/server.log");
        Clock::waitUntil(fn (): bool => !$this->isRunning() || $this->answers(), 'the database to start', 60.0);
        if (!$this->isRunning()) {
            throw new RuntimeException(implode(' ', $command) . " did not start:\n" . $this->process->output());
        }
    }

    /** Ends the server for good and removes its files. */
    public function stop(): void
    {
        $this->kill();
        $this->directory->remove();
    }

    /** @param list<string> $command */
    protected static function run(array $command): void
    {
        $process = new Process($command);
        if ($process->wait(120.0) !== 0) {
            throw new RuntimeException(implode(' ', $command) . " failed. Is it installed?\n" . $process->output());
        }
    }

    /** @return list<string> */
    protected function options(): array
    {
        $option = static fn (string $name, string $value): string => "--$name=$value";

        return array_map($option, array_keys($this->settings), $this->settings);
    }

    private function answers(): bool
    {
        try {
            $this->connectToServer();

            return true;
        } catch (PDOException $error) {
            return $error->getMessage() === 'could not find driver' ? throw $error : false;
        }
    }
}
