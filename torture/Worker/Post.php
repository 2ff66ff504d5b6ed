<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

use DistLock\Support\Parcel;
use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Torture\History\Footprint;
use RuntimeException;

/** One assignment, and the process that has it at present. */
final class Post
{
    /** Far more than any stage takes, even on a loaded machine. */
    private const PATIENCE = 30.0;

    /** @var list<string> */
    public array $breakdowns = [];
    public Process $process;
    private Footprint $atStart;
    private int $generation = 0;

    public function __construct(
        public readonly string $name,
        public readonly Assignment $assignment,
        private readonly string $directory,
        private readonly int $seed,
    ) {
        $this->fill();
    }

    public function fill(): void
    {
        $name = "$this->name." . ++$this->generation;
        $orders = Parcel::wrap([$name, $this->assignment, $this->directory, $this->seed]);
        $this->process = new Process(Php::command([dirname(__DIR__) . '/bin/worker.php', $orders], [
            'distlock.ttl' => (string) $this->assignment->lease,
            'distlock.timeout' => (string) ($this->assignment->lease / 2),
            'error_log' => "$this->directory/$name.log",
        ], []));
        $this->await('started');
        $this->atStart = Footprint::of($this->process->pid);
        $this->proceed();
    }

    public function kill(): void
    {
        $wasRunning = $this->process->isRunning();
        $this->process->kill();
        $lastWords = $this->process->output();
        if (!$wasRunning || $lastWords !== '') {
            $this->breakdowns[] = "$this->name ended with status {$this->process->wait()}: $lastWords";
        }
    }

    /** Anything else that the worker says, such as a warning, is a breakdown. */
    public function await(string $stage): void
    {
        try {
            $line = $this->process->readLine(self::PATIENCE);
        } catch (RuntimeException $error) {
            $line = $error->getMessage();
        }
        if ($line !== $stage) {
            $this->breakdowns[] = "$this->name was not $stage: $line {$this->process->output()}";
            $this->process->kill();
        }
    }

    public function proceed(): void
    {
        if ($this->process->isRunning()) {
            $this->process->writeLine('');
        }
    }

    public function growth(): Footprint
    {
        return ($this->process->isRunning() ? Footprint::of($this->process->pid) : $this->atStart)
            ->minus($this->atStart);
    }
}
