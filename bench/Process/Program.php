<?php

declare(strict_types=1);

namespace DistLock\Bench\Process;

use DistLock\Support\Php;
use RuntimeException;

/** A child process that is timed. Unlike the servers' Process, it starts no guard and never polls. */
final class Program
{
    /** @var resource */
    private $process;
    /** @var array{resource, resource} */
    private array $pipes;

    /** @param list<string> $command */
    public function __construct(private readonly array $command)
    {
        $pipes = [];
        $this->process = proc_open($command, [['pipe', 'r'], ['pipe', 'w']], $pipes)
            ?: throw new RuntimeException("Cannot start $command[0]");
        /** @var array{resource, resource} $pipes */
        $this->pipes = $pipes;
    }

    /** @return list<string> the command line of an action of bin/distlock */
    public static function tool(string $action, string $dsn): array
    {
        return Php::command([dirname(__DIR__, 2) . '/bin/distlock', $action, '--dsn', $dsn], [], ['posix']);
    }

    public function awaitEcho(): void
    {
        fwrite($this->pipes[0], "\n");
        if (fgets($this->pipes[1]) !== "\n") {
            throw $this->failure();
        }
    }

    /** @return string its output */
    public function finish(): string
    {
        fclose($this->pipes[0]);
        $output = (string) stream_get_contents($this->pipes[1]);

        return proc_close($this->process) === 0 ? $output : throw $this->failure();
    }

    private function failure(): RuntimeException
    {
        return new RuntimeException('Failed: ' . implode(' ', $this->command));
    }
}
