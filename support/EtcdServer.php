<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** A throwaway etcd on free loopback ports, alone or as a member of a cluster. ETCD_SERVER names the binary. */
final class EtcdServer
{
    /** For tests: leases from one second, a quick start, and no waiting for the disk. */
    public const QUICK = ['--heartbeat-interval=10', '--election-timeout=100', '--unsafe-no-fsync'];

    public readonly int $port;
    /** Never has TLS, so that call() works whatever clients must show. */
    private readonly int $adminPort;
    private readonly int $peerPort;
    private readonly TempDir $directory;
    private string $cluster = '';
    private Process $process;

    /** @param list<string> $arguments */
    private function __construct(private readonly array $arguments)
    {
        // First, or the process that it starts would inherit the listeners.
        $this->directory = new TempDir();
        $listeners = [Loopback::listen(), Loopback::listen(), Loopback::listen()];
        [$this->port, $this->adminPort, $this->peerPort] = array_map(Loopback::portOf(...), $listeners);
    }

    /** @param list<string> $arguments further options for etcd; --cert-file=... turns on TLS */
    public static function start(array $arguments = self::QUICK): self
    {
        return self::startCluster(1, $arguments)[0];
    }

    /**
     * @param list<string> $arguments
     * @return list<self>
     */
    public static function startCluster(int $size, array $arguments): array
    {
        $launch = static function () use ($size, $arguments): array {
            $members = array_map(static fn (): self => new self($arguments), range(1, $size));
            $peers = array_map(static fn (self $it): string => "m$it->port=http://127.0.0.1:$it->peerPort", $members);
            foreach ($members as $member) {
                $member->cluster = implode(',', $peers);
                $member->launch();
            }
            self::awaitService($members);

            return $members;
        };
        try {
            return $launch();
        } catch (RuntimeException $error) {
            // Another process can take a port between our choice and the server's bind.
            return str_contains($error->getMessage(), 'already in use') ? $launch() : throw $error;
        }
    }

    public function address(): string
    {
        return "127.0.0.1:$this->port";
    }

    /**
     * Calls the JSON gateway, where bytes are base64, numbers are strings and empty fields are left out.
     *
     * @param string $method such as 'kv/range'
     * @param array<string, mixed> $request
     * @return array<string, mixed>
     */
    public function call(string $method, array $request = []): array
    {
        $body = $this->fetch("v3/$method", [
            'method' => 'POST',
            'header' => 'Content-Type: application/json',
            'content' => json_encode((object) $request),
        ]);
        /** @var array<string, mixed>|null $reply */
        $reply = json_decode($body, true);

        return isset($reply['header']) ? $reply : throw new RuntimeException("etcd failed at $method: $body");
    }

    /** How many calls of the gRPC methods that match the pattern it has begun. */
    public function callsOf(string $methods): int
    {
        return (int) $this->metric("grpc_server_started_total\\{grpc_method=\"(?:$methods)\".*\\}");
    }

    /** The sum of the metrics whose name and labels match the pattern. */
    public function metric(string $pattern): float
    {
        $matches = [];
        preg_match_all("/^$pattern (\\S+)$/m", $this->fetch('metrics'), $matches);

        return array_sum(array_map(floatval(...), $matches[1]));
    }

    public function isLeader(): bool
    {
        return $this->metric('etcd_server_is_leader') > 0;
    }

    public function isRunning(): bool
    {
        return $this->process->isRunning();
    }

    public function freeze(): void
    {
        $this->process->freeze();
    }

    public function resume(): void
    {
        $this->process->resume();
    }

    public function crash(): void
    {
        $this->process->kill();
    }

    /** @param list<self> $members they start together, since none serves without a majority */
    public static function restart(array $members, bool $keepData = true): void
    {
        array_map(static fn (self $member) => $member->crash(), $members);
        foreach ($members as $member) {
            if (!$keepData) {
                exec('rm -rf -- ' . escapeshellarg("{$member->directory->path}/data"));
            }
            $member->launch();
        }
        self::awaitService($members);
    }

    public function stop(): void
    {
        $this->crash();
        $this->directory->remove();
    }

    private function launch(): void
    {
        $scheme = preg_grep('/^--cert-file=/', $this->arguments) === [] ? 'http' : 'https';
        $command = [
            getenv('ETCD_SERVER') ?: 'etcd',
            "--name=m$this->port",
            "--data-dir={$this->directory->path}/data",
            "--listen-client-urls=$scheme://{$this->address()},http://127.0.0.1:$this->adminPort",
            "--advertise-client-urls=$scheme://{$this->address()}",
            "--listen-peer-urls=http://127.0.0.1:$this->peerPort",
            "--initial-advertise-peer-urls=http://127.0.0.1:$this->peerPort",
            "--initial-cluster=$this->cluster",
            ...$this->arguments,
        ];
        // Before 3.5, etcd starts on ARM only when it is told to.
        $environment = ['ETCD_UNSUPPORTED_ARCH' => php_uname('m') === 'aarch64' ? 'arm64' : null];
        $this->process = new Process($command, $environment, "{$this->directory->path}/log");
    }

    /** @param list<self> $members */
    private static function awaitService(array $members): void
    {
        foreach ($members as $member) {
            Clock::waitUntil(static function () use ($member, $members): bool {
                foreach ($members as $each) {
                    if (!$each->isRunning()) {
                        throw new RuntimeException('etcd did not start: ' . $each->process->output());
                    }
                }

                return str_contains($member->fetch('health'), '"true"');
            }, "etcd on port $member->port to serve", 30.0);
        }
    }

    /** @param array<string, mixed> $options */
    private function fetch(string $path, array $options = []): string
    {
        $context = stream_context_create(['http' => $options + ['ignore_errors' => true, 'timeout' => 10]]);

        return (string) @file_get_contents("http://127.0.0.1:$this->adminPort/$path", false, $context);
    }
}
