<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use Closure;
use DistLock\Support\TempDir;

/** A directory. faultyDsn() reaches it through a link, which a test can break. */
final class FileBackend implements Backend
{
    public readonly string $path;
    private readonly TempDir $root;
    /** @var list<resource> */
    private array $guards = [];

    public function __construct()
    {
        $this->root = new TempDir();
        $this->path = "{$this->root->path}/locks";
        mkdir($this->path);
        $this->link($this->path);
    }

    public function dsn(): string
    {
        return "file://$this->path";
    }

    public function faultyDsn(): string
    {
        return "file://{$this->root->path}/link";
    }

    public function network(): Network
    {
        return new class (fn () => $this->link('/dev/null')) extends Network {
            public function __construct(private readonly Closure $cut)
            {
            }

            public function blackHoleAll(): void
            {
                ($this->cut)();
            }

            public function cutAll(): void
            {
                ($this->cut)();
            }
        };
    }

    public function shortLease(): float
    {
        return 0.6;
    }

    public function waiterCount(string $key): int
    {
        // Waits for the waiter to have ended its write, since the test may be about to freeze it.
        $this->freeze();
        $record = (string) @file_get_contents("$this->path/distlock:" . hash('sha256', $key) . '.lock');
        $this->resume();

        return substr_count($record, "\nwaiter ");
    }

    public function storedNames(): array
    {
        $header = fn (string $file) => (string) strtok((string) @file_get_contents($file), "\n");

        return [...glob("$this->path/*.{fence,new}", GLOB_BRACE), ...array_map($header, glob("$this->path/*.lock"))];
    }

    public function wipe(): void
    {
        $this->freeze();
        array_map(unlink(...), glob("$this->path/*"));
        $this->resume();
    }

    public function freeze(): void
    {
        foreach (range(0, 63) as $number) {
            flock($this->guards[] = fopen(sprintf('%s/distlock:%02x.fence', $this->path, $number), 'c'), LOCK_EX);
        }
    }

    public function resume(): void
    {
        array_map(fn ($guard) => flock($guard, LOCK_UN), $this->guards);
        $this->guards = [];
    }

    public function crash(): void
    {
        $this->freeze();
    }

    public function restartEmpty(): void
    {
        $this->resume();
        $this->wipe();
    }

    public function recover(): void
    {
        $this->resume();
        $this->link($this->path);
    }

    public function shutDown(): void
    {
        $this->root->remove();
    }

    private function link(string $target): void
    {
        symlink($target, "{$this->root->path}/next");
        rename("{$this->root->path}/next", "{$this->root->path}/link");
    }
}
