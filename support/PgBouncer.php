<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** A throwaway PgBouncer in transaction mode, in front of a server. */
final class PgBouncer
{
    public readonly int $port;
    private readonly TempDir $directory;
    private readonly Process $process;

    /** @param float $loginRetry for how long it turns requests away after it has failed to reach the server */
    public function __construct(PostgresServer $server, float $loginRetry = 0.05)
    {
        $this->port = Loopback::freePort();
        $this->directory = new TempDir();
        $path = $this->directory->path;
        file_put_contents("$path/users", '"' . SqlServer::USER . '" "' . SqlServer::PASSWORD . "\"\n");
        // Few sessions, taken in turn, so that no client keeps one by luck.
        file_put_contents("$path/pgbouncer.ini", <<<INI
            [databases]
            * = host=127.0.0.1 port=$server->port
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = $this->port
            unix_socket_dir =
            auth_type = md5
            auth_file = users
            pool_mode = transaction
            default_pool_size = 4
            min_pool_size = 2
            server_round_robin = 1
            server_login_retry = $loginRetry
            max_client_conn = 300
            INI);
        $command = [...PostgresServer::unprivileged($this->directory), '/usr/sbin/pgbouncer', 'pgbouncer.ini'];
        $this->process = new Process($command, log: "$path/log");
        Clock::waitUntil(
            fn (): bool => $this->process->isRunning()
                ? Loopback::connect($this->port) !== null
                : throw new RuntimeException("pgbouncer did not start. Is it installed?\n" . $this->process->output()),
            'pgbouncer to start',
        );
    }

    public function hasMissedTheServer(): bool
    {
        return str_contains($this->process->output(), 'connect failed');
    }

    public function stop(): void
    {
        $this->process->kill();
        $this->directory->remove();
    }
}
