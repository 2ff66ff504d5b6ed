<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** A throwaway Redis on a free loopback port. REDIS_SERVER names the binary. */
final class RedisServer
{
    /** Before Redis 7, a Cluster node's second port is always this far above its first. */
    private const CLUSTER_BUS_OFFSET = 10000;

    public readonly TempDir $directory;
    private Process $process;
    private bool $isFrozen = false;

    /**
     * @param list<string> $arguments
     * @param array<string, string> $environment
     */
    private function __construct(
        public readonly int $port,
        private readonly array $arguments,
        string $configuration,
        private readonly array $environment,
    ) {
        $this->directory = new TempDir();
        file_put_contents("{$this->directory->path}/redis.conf", $configuration);
        $this->restart();
    }

    /**
     * @param list<string> $arguments further options for redis-server, such as ['--timeout', '1'];
     *     with --tls-cert-file, its port speaks TLS
     * @param string $configuration the text of its configuration file
     * @param array<string, string> $environment
     */
    public static function start(array $arguments = [], string $configuration = '', array $environment = []): self
    {
        $launch = static fn (): self => new self(
            in_array('--cluster-enabled', $arguments, true)
                ? Loopback::freePortPair(self::CLUSTER_BUS_OFFSET)
                : Loopback::freePort(),
            $arguments,
            $configuration,
            $environment,
        );
        try {
            return $launch();
        } catch (RuntimeException $error) {
            // Another process can take the port between our choice and the server's bind.
            return str_contains($error->getMessage(), 'already in use') ? $launch() : throw $error;
        }
    }

    /** Starts a server with the same options, and returns once it is this one's replica. */
    public function startReplica(): self
    {
        $replica = self::start($this->arguments);
        $replica->follow($this);

        return $replica;
    }

    /** @return list<self> */
    public function startReplicas(int $count): array
    {
        return $count > 0 ? [$this->startReplica(), ...$this->startReplicas($count - 1)] : [];
    }

    /** Becomes a replica, and returns once it has caught up. */
    public function follow(self $primary): void
    {
        $this->call('REPLICAOF', '127.0.0.1', $primary->port);
        $this->catchUpWith($primary);
    }

    /** Waits until this replica has all that the primary has written so far. */
    public function catchUpWith(self $primary): void
    {
        $wanted = (int) $primary->info('master_repl_offset');
        Clock::waitUntil(
            fn (): bool => $this->info('master_link_status') === 'up'
                && (int) $this->info('slave_repl_offset') >= $wanted
                && str_contains($primary->text('INFO', 'replication'), "port=$this->port,state=online"),
            "the replica on port $this->port to catch up",
        );
    }

    public function address(): string
    {
        return "127.0.0.1:$this->port";
    }

    /** @param list<self> $servers */
    public static function addresses(array $servers): string
    {
        return implode(',', array_map(static fn (self $server): string => $server->address(), $servers));
    }

    public function dsn(): string
    {
        return 'redis://' . $this->address();
    }

    /**
     * Runs one command on a connection of its own, so that none lingers in the server's counts.
     *
     * @return string|int|list<mixed>|null
     */
    public function call(string|int ...$words): string|int|array|null
    {
        return (new RedisClient($this->port, $this->tls()))->call(...$words);
    }

    /** As call(), for a command that answers with a string. */
    public function text(string|int ...$words): string
    {
        $reply = $this->call(...$words);

        return is_string($reply) ? $reply : throw new RuntimeException("The reply to $words[0] is not a string");
    }

    /**
     * As call(), for a command that answers with a list.
     *
     * @return list<mixed>
     */
    public function items(string|int ...$words): array
    {
        $reply = $this->call(...$words);

        return is_array($reply) ? $reply : throw new RuntimeException("The reply to $words[0] is not a list");
    }

    /** A field of INFO, if the server has it. */
    public function info(string $field): ?string
    {
        return preg_match("/^$field:(.*)\r$/m", $this->text('INFO'), $match) ? $match[1] : null;
    }

    /** Until it is old enough to vote in a quorum with this max_ttl. */
    public function awaitUptime(float $seconds): void
    {
        // Redis counts whole seconds on its clock, so its uptime can be up to one too many.
        $isOld = fn (): bool => (int) $this->info('uptime_in_seconds') >= $seconds + 1;
        Clock::waitUntil($isOld, 'a server to come of age', 2 * $seconds + 10);
    }

    public function isPrimary(): bool
    {
        try {
            return $this->isAwake() && $this->info('role') === 'master';
        } catch (RuntimeException) {
            // A Sentinel closes the connections of a server whose role it changes.
            return $this->info('role') === 'master';
        }
    }

    /** The server stops answering, but its port still accepts connections. */
    public function freeze(): void
    {
        $this->process->freeze();
        $this->isFrozen = true;
    }

    public function resume(): void
    {
        $this->process->resume();
        $this->isFrozen = false;
    }

    public function isAwake(): bool
    {
        return !$this->isFrozen && $this->isRunning();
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
        $this->isFrozen = false;
    }

    /** Kills the server if it runs, and starts it on the same port, empty. */
    public function restart(): void
    {
        $this->kill();
        $binary = getenv('REDIS_SERVER') ?: 'redis-server';
        $path = $this->directory->path;
        // Replication leaves a copy of the data there.
        @unlink("$path/dump.rdb");
        $port = $this->tls() === [] ? ['--port'] : ['--port', '0', '--tls-port'];
        $options = [...$port, (string) $this->port, '--bind', '127.0.0.1', '--dir', $path];
        if (!in_array('--sentinel', $this->arguments, true)) {
            array_push($options, '--save', '', '--repl-diskless-sync', 'no');
        }
        $command = [$binary, "$path/redis.conf", ...$options, ...$this->arguments];
        $this->process = new Process($command, $this->environment, log: "$path/redis.log");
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

    /** @return array<string, string|bool> SSL context options that show the server its own certificate */
    private function tls(): array
    {
        $valueOf = fn (string $option): string
            => $this->arguments[(int) array_search($option, $this->arguments, true) + 1];

        return !in_array('--tls-cert-file', $this->arguments, true) ? [] : [
            'local_cert' => $valueOf('--tls-cert-file'),
            'local_pk' => $valueOf('--tls-key-file'),
            'verify_peer' => false,
            'verify_peer_name' => false,
        ];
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
