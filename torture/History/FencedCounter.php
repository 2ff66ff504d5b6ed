<?php

declare(strict_types=1);

namespace DistLock\Torture\History;

use RuntimeException;

/**
 * A resource for a lock to protect: a number in a file, which is read and then written back plus
 * one. It refuses a fence below the highest that it has seen, and counts the writes that it accepts.
 */
final class FencedCounter
{
    private readonly string $path;

    public function __construct(string $directory, string $key)
    {
        $this->path = "$directory/$key.counter";
    }

    /** @return int|null null if the fence is refused */
    public function read(int $fence): ?int
    {
        return $this->access($fence, null);
    }

    /** @return bool false if the fence is refused */
    public function write(int $fence, int $value): bool
    {
        return $this->access($fence, $value) !== null;
    }

    /** Each accepted write should have added one. */
    public function lostUpdates(): int
    {
        [, $value, $writes] = self::decode(is_file($this->path) ? (string) file_get_contents($this->path) : '');

        return $writes - $value;
    }

    private function access(int $fence, ?int $newValue): ?int
    {
        // The file closes, and so unlocks, however this call ends.
        $file = fopen($this->path, 'c+') ?: throw new RuntimeException("Cannot open $this->path");
        flock($file, LOCK_EX);
        [$highest, $value, $writes] = self::decode((string) fgets($file));
        if ($fence < $highest) {
            return null;
        }
        rewind($file);
        fprintf($file, "%20d %20d %20d\n", $fence, $newValue ?? $value, $writes + (int) ($newValue !== null));

        return $value;
    }

    /** @return array{int, int, int} the highest fence, the value and the number of writes */
    private static function decode(string $line): array
    {
        return [(int) substr($line, 0, 20), (int) substr($line, 21, 20), (int) substr($line, 42, 20)];
    }
}
