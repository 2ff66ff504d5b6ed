<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** A child process that never outlives its starter, and that a fork of the starter leaves alone. */
final class Process
{
    public readonly int $pid;

    /** @var resource */
    private $handle;
    /** @var resource */
    private $input;
    /** @var resource standard output and standard error, merged */
    private $output;
    private string $unread = '';
    private ?int $status = null;
    private readonly int $starter;
    private readonly Guard $guard;

    /**
     * @param list<string> $command run without a shell
     * @param array<string, string|null> $environment changes to this process's environment; null unsets
     * @param string|null $log a file for the output, for a process that writes more than anyone reads
     * @param bool $hasWorkers it is then asked to end with this object, since a kill would leave them behind
     */
    public function __construct(
        array $command,
        array $environment = [],
        ?string $log = null,
        private readonly bool $hasWorkers = false,
    ) {
        $descriptors = [['pipe', 'r'], $log === null ? ['pipe', 'w'] : ['file', $log, 'a'], ['redirect', 1]];
        $variables = array_filter($environment + getenv(), is_string(...));
        $this->handle = proc_open($command, $descriptors, $pipes, null, $variables)
            ?: throw new RuntimeException("Cannot start $command[0]");
        $this->input = $pipes[0];
        $this->output = $log === null ? $pipes[1] : (fopen($log, 'r') ?: throw new RuntimeException("No $log"));
        stream_set_blocking($this->output, false);
        $this->starter = (int) getmypid();

        $state = proc_get_status($this->handle);
        $this->pid = $state['pid'];
        // SIGTERM comes first so that a server can take its workers with it.
        $this->guard = new Guard('kill -TERM $1; kill -CONT $1; sleep 1; kill -KILL $1', (string) $this->pid);
        $this->note($state);
    }

    public function __destruct()
    {
        $this->end($this->hasWorkers ? SIGTERM : SIGKILL);
    }

    public function writeLine(string $line): void
    {
        fwrite($this->input, "$line\n");
    }

    public function readLine(float $timeout = 10.0): string
    {
        $deadline = Clock::now() + $timeout;
        while (!str_contains($this->unread, "\n")) {
            $left = $deadline - Clock::now();
            if ($left <= 0 || feof($this->output)) {
                throw new RuntimeException("No line from process $this->pid; it wrote: '$this->unread'");
            }
            $readable = [$this->output];
            $none = null;
            @stream_select($readable, $none, $none, 0, (int) ($left * 1e6));
            $this->collect();
        }
        [$line, $this->unread] = explode("\n", $this->unread, 2);

        return $line;
    }

    /** What the process has written so far, less the lines already read. */
    public function output(): string
    {
        $this->collect();

        return $this->unread;
    }

    public function isRunning(): bool
    {
        if ($this->status !== null) {
            return false;
        }
        $state = proc_get_status($this->handle);
        $this->note($state);

        return $state['running'];
    }

    /** @return int the exit status, or 128 plus the signal that ended the process */
    public function wait(float $timeout = 10.0): int
    {
        Clock::waitUntil(function (): bool {
            $this->collect();

            return !$this->isRunning();
        }, "process $this->pid to end", $timeout);

        return (int) $this->status;
    }

    public function signal(int $signal): void
    {
        if (getmypid() === $this->starter && $this->isRunning()) {
            proc_terminate($this->handle, $signal);
        }
    }

    public function freeze(): void
    {
        $this->signal(SIGSTOP);
        Clock::waitUntil(function (): bool {
            $state = proc_get_status($this->handle);
            $this->note($state);

            return $state['stopped'] || !$state['running'];
        }, "process $this->pid to stop");
    }

    public function resume(): void
    {
        $this->signal(SIGCONT);
    }

    public function kill(): void
    {
        $this->end(SIGKILL);
    }

    private function end(int $signal): void
    {
        if (getmypid() === $this->starter) {
            $this->signal($signal);
            $this->wait();
        }
    }

    private function collect(): void
    {
        $this->unread .= (string) stream_get_contents($this->output);
    }

    /** @param array{running: bool, signaled: bool, termsig: int, exitcode: int, ...} $state */
    private function note(array $state): void
    {
        // PHP reports the exit status only once.
        if (!$state['running'] && $this->status === null) {
            $this->status = $state['signaled'] ? 128 + $state['termsig'] : $state['exitcode'];
            $this->guard->dismiss();
        }
    }
}
