<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use Closure;
use DistLock\Support\Clock;
use DistLock\Support\Guard;
use RuntimeException;
use Throwable;

/** A closure that runs in a forked process, which then exits the way a script does. */
final class Fork
{
    public readonly int $pid;
    private readonly int $parent;
    private readonly Channel $channel;
    private readonly Guard $guard;
    private ?int $status = null;

    /** @param Closure(Channel): mixed $body what it returns is its last message */
    public function __construct(Closure $body)
    {
        [$ours, $theirs] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        $this->parent = (int) getmypid();
        $this->pid = pcntl_fork();
        if ($this->pid < 0) {
            throw new RuntimeException('Cannot fork');
        }
        fclose($this->pid === 0 ? $ours : $theirs);
        $this->channel = new Channel($this->pid === 0 ? $theirs : $ours);
        if ($this->pid === 0) {
            $this->runAndExit($body);
        }
        $this->guard = new Guard('kill -KILL $1', (string) $this->pid);
    }

    public function send(mixed $value = null): void
    {
        $this->channel->send($value);
    }

    public function receive(): mixed
    {
        return $this->channel->receive();
    }

    /** What the closure returned, once the process has exited cleanly. */
    public function result(): mixed
    {
        $result = $this->receive();
        $status = $this->wait();

        return $status === 0 ? $result : throw new RuntimeException("The fork ended with status $status");
    }

    /** For a closure that ends by waiting for a message: sends one, and gives the result. */
    public function finish(): mixed
    {
        $this->send();

        return $this->result();
    }

    /** @return int the exit status, or 128 plus the signal that ended the process */
    public function wait(): int
    {
        Clock::waitUntil(fn () => !$this->isRunning(), 'the fork to exit');

        return (int) $this->status;
    }

    public function isRunning(): bool
    {
        if ($this->status === null && pcntl_waitpid($this->pid, $status, WNOHANG) === $this->pid) {
            $this->status = pcntl_wifexited($status) ? pcntl_wexitstatus($status) : 128 + pcntl_wtermsig($status);
            $this->guard->dismiss();
        }

        return $this->status === null;
    }

    public function signal(int $signal): void
    {
        if ($this->status === null) {
            posix_kill($this->pid, $signal);
        }
    }

    public function freeze(): void
    {
        $this->signal(SIGSTOP);
        pcntl_waitpid($this->pid, $status, WUNTRACED);
    }

    public function resume(): void
    {
        $this->signal(SIGCONT);
    }

    public function kill(): void
    {
        if (getmypid() === $this->parent) {
            $this->signal(SIGKILL);
            $this->wait();
        }
    }

    /** @param Closure(Channel): mixed $body */
    private function runAndExit(Closure $body): never
    {
        try {
            $this->channel->send($body($this->channel));
        } catch (Throwable $error) {
            $this->channel->fail($error);
        }
        exit(0);
    }
}
