<?php

declare(strict_types=1);

namespace DistLock\Support;

use Closure;
use RuntimeException;

/** A throwaway ZooKeeper, from Debian's package, on a free loopback port. */
final class ZooKeeperServer
{
    /** A JVM that starts cheaply, at the cost of its top speed. */
    private const JAVA = ['java', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData', '-Xmx256m'];
    /** TLS needs the codec, which the package's manifest leaves out. */
    private const CLASS_PATH = '/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar'
        . ':/usr/share/java/netty-codec.jar';
    private const SETTINGS = [
        'tickTime' => 100,
        'maxSessionTimeout' => 60_000,
        'maxClientCnxns' => 0,
        'forceSync' => 'no',
        'preAllocSize' => 1024,
        'admin.enableServer' => 'false',
        '4lw.commands.whitelist' => '*',
        'metricsProvider.className' => 'org.apache.zookeeper.metrics.impl.NullMetricsProvider',
    ];

    public readonly int $port;
    private readonly TempDir $directory;
    private Process $process;
    private bool $isUp = false;

    /**
     * @param array<string, string|int> $settings
     * @param list<string> $javaOptions
     */
    private function __construct(array $settings, private readonly array $javaOptions, private readonly int $id = 0)
    {
        $this->port = Loopback::freePort();
        $this->directory = new TempDir();
        $settings += self::SETTINGS + [
            'dataDir' => $this->file('data'),
            'clientPort' => $this->port,
            'clientPortAddress' => '127.0.0.1',
        ];
        $lines = array_map(static fn (string $name): string => "$name=$settings[$name]\n", array_keys($settings));
        file_put_contents($this->file('zoo.cfg'), $lines);
        $this->launch();
    }

    /**
     * @param array<string, string|int> $settings for zoo.cfg
     * @param list<string> $javaOptions
     */
    public static function start(array $settings = [], array $javaOptions = []): self
    {
        return self::serving(static fn (): array => [new self($settings, $javaOptions)])[0];
    }

    /**
     * @param array<string, string|int> $settings for zoo.cfg
     * @return list<self> three members that have a leader
     */
    public static function startEnsemble(array $settings = []): array
    {
        return self::serving(static function () use ($settings): array {
            $settings += ['tickTime' => 200, 'initLimit' => 25, 'syncLimit' => 10];
            foreach ([1, 2, 3] as $id) {
                $settings["server.$id"] = '127.0.0.1:' . Loopback::freePort() . ':' . Loopback::freePort();
            }

            return array_map(static fn (int $id): self => new self($settings, [], $id), [1, 2, 3]);
        });
    }

    public function address(): string
    {
        return "127.0.0.1:$this->port";
    }

    public function dsn(): string
    {
        return 'zookeeper://' . $this->address();
    }

    /**
     * Runs $work in a session of its own.
     *
     * @template T
     * @param Closure(ZooKeeperClient): T $work
     * @return T
     */
    public function session(Closure $work): mixed
    {
        $client = new ZooKeeperClient($this->port);
        $result = $work($client);
        $client->close();

        return $result;
    }

    /** The answer to a four-letter command such as "cons"; empty if the server is down. */
    public function report(string $command): string
    {
        $socket = Loopback::connect($this->port);
        if ($socket === null) {
            return '';
        }
        // A server that is starting may never answer.
        stream_set_timeout($socket, 2);
        @fwrite($socket, $command);

        return (string) @stream_get_contents($socket);
    }

    /** "standalone", "leader" or "follower"; null while it does not serve. */
    public function mode(): ?string
    {
        return $this->isUp() && preg_match('/^Mode: (\w+)/m', $this->report('srvr'), $match) ? $match[1] : null;
    }

    public function isUp(): bool
    {
        return $this->isUp;
    }

    public function pid(): int
    {
        return $this->process->pid;
    }

    public function freeze(): void
    {
        $this->process->freeze();
        $this->isUp = false;
    }

    public function resume(): void
    {
        $this->process->resume();
        $this->isUp = $this->process->isRunning();
    }

    public function kill(): void
    {
        $this->process->kill();
        $this->isUp = false;
    }

    public function killAndErase(): void
    {
        $this->kill();
        array_map(unlink(...), glob($this->file('data/version-2/*')) ?: []);
    }

    /** Resumes or starts it, if need be. A member serves only once a majority is back. */
    public function revive(): void
    {
        $this->process->isRunning() ? $this->resume() : $this->launch();
    }

    public function awaitService(): void
    {
        Clock::waitUntil(function (): bool {
            if (!$this->process->isRunning()) {
                throw new RuntimeException('ZooKeeper has ended: ' . $this->process->output());
            }
            Clock::sleep(0.01);

            return $this->mode() !== null;
        }, "ZooKeeper on port $this->port to serve", 40);
    }

    public function stop(): void
    {
        $this->kill();
        $this->directory->remove();
    }

    /**
     * @param Closure(): list<self> $launch
     * @return list<self>
     */
    private static function serving(Closure $launch, int $triesLeft = 2): array
    {
        $servers = $launch();
        try {
            array_map(static fn (self $server) => $server->awaitService(), $servers);

            return $servers;
        } catch (RuntimeException $error) {
            array_map(static fn (self $server) => $server->stop(), $servers);
            // Another process can take a port between our choice and the server's bind.
            $isPortTaken = str_contains($error->getMessage(), 'already in use');

            return $isPortTaken && $triesLeft > 0 ? self::serving($launch, $triesLeft - 1) : throw $error;
        }
    }

    private function launch(): void
    {
        if (!is_dir($this->file('data'))) {
            mkdir($this->file('data'));
        }
        if ($this->id > 0) {
            file_put_contents($this->file('data/myid'), "$this->id\n");
        }
        $this->process = new Process([
            ...self::JAVA, '-Dzookeeper.jmx.log4j.disable=true',
            '-Dorg.slf4j.simpleLogger.defaultLogLevel=error', ...$this->javaOptions, '-cp', self::CLASS_PATH,
            'org.apache.zookeeper.server.quorum.QuorumPeerMain', $this->file('zoo.cfg'),
        ], log: $this->file('log'));
        $this->isUp = true;
    }

    private function file(string $name): string
    {
        return "{$this->directory->path}/$name";
    }
}
