<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** A throwaway Redis on a free loopback port. REDIS_SERVER names the binary. */
final class RedisServer
{
    private Process $process;

    /** @param list<string> $arguments */
    private function __construct(
        public readonly int $port,
        public readonly TempDir $directory,
        private readonly array $arguments,
    ) {
        $this->restart();
    }

    /** @param list<string> $arguments further options for redis-server, such as ['--timeout', '1'] */
    public static function start(array $arguments = []): self
    {
        for ($attempt = 1;; $attempt++) {
            try {
                return new self(Loopback::freePort(), new TempDir(), $arguments);
            } catch (RuntimeException $error) {
                // Another process can take the port between our choice and the server's bind.
                if ($attempt === 3 || !str_contains($error->getMessage(), 'already in use')) {
                    throw $error;
                }
            }
        }
    }

    public function dsn(): string
    {
        return "redis://127.0.0.1:$this->port";
    }

    /**
     * Runs one command on a connection of its own, so that none lingers in the server's counts.
     *
     * @return string|int|list<mixed>|null
     */
    public function call(string|int ...$words): string|int|array|null
    {
        return (new RedisClient($this->port))->call(...$words);
    }

    /** The server stops answering, but its port still accepts connections. */
    public function freeze(): void
    {
        $this->process->freeze();
    }

    public function resume(): void
    {
        $this->process->resume();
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

    /** Kills the server if it runs, and starts it on the same port: empty, unless it has saved its data. */
    public function restart(): void
    {
        $this->kill();
        $binary = getenv('REDIS_SERVER') ?: 'redis-server';
        $path = $this->directory->path;
        $options = ['--port', (string) $this->port, '--bind', '127.0.0.1', '--dir', $path, '--save', ''];
        $this->process = new Process([$binary, ...$options, ...$this->arguments], log: "$path/redis.log");
        Clock::waitUntil(fn (): bool => !$this->isRunning() || $this->answers(), "$binary to start");
        if (!$this->isRunning()) {
            throw new RuntimeException("$binary did not start. Is it installed?\n" . $this->process->output());
        }
    }

    /** Ends the server for good and removes its files. */
    public function stop(): void
    {
        $this->kill();
        $this->directory->remove();
    }

    private function answers(): bool
    {
        try {
            return $this->call('PING') === 'PONG';
        } catch (RuntimeException $error) {
            return str_starts_with($error->getMessage(), 'NOAUTH');
        }
    }
}
