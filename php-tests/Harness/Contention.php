<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock;
use DistLock\Support\TempDir;
use RuntimeException;

/** Processes that take a lock in turn without pause, and that fail if two of them are ever inside. */
final class Contention
{
    private readonly TempDir $directory;

    public function __construct()
    {
        $this->directory = new TempDir();
        touch($this->file('grants'));
    }

    /** The body of a worker, which returns after stop(). */
    public function work(DistLock $lock): void
    {
        $grants = fopen($this->file('grants'), 'a');
        while (!file_exists($this->file('stop'))) {
            $lock->synchronized(function () use ($lock, $grants): void {
                flock($grants, LOCK_EX | LOCK_NB) ?: throw new RuntimeException('Two holders at once');
                fwrite($grants, getmypid() . ' ' . $lock->fence() . "\n");
                usleep(5000);
                flock($grants, LOCK_UN);
            });
        }
    }

    public function stop(): void
    {
        touch($this->file('stop'));
    }

    /** @return list<array{pid: int, fence: int}> in the order of the sections */
    public function grants(): array
    {
        preg_match_all('/^(\d+) (\d+)\n/m', file_get_contents($this->file('grants')), $lines, PREG_SET_ORDER);

        return array_map(fn (array $line) => ['pid' => (int) $line[1], 'fence' => (int) $line[2]], $lines);
    }

    private function file(string $name): string
    {
        return "{$this->directory->path}/$name";
    }
}
