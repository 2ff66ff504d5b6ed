<?php

declare(strict_types=1);

namespace DistLock\Torture\History;

use RuntimeException;

/**
 * A worker's sections, in a file. Each is written when it starts and again when it ends, by one
 * system call, so that a killed worker's last section is there too.
 */
final class Journal
{
    /** @var resource */
    private $file;

    public function __construct(string $directory, string $worker)
    {
        $this->file = fopen("$directory/$worker.journal", 'x') ?: throw new RuntimeException("No journal for $worker");
    }

    public function write(Section $section): void
    {
        $fields = array_slice(array_values(get_object_vars($section)), 1);
        fwrite($this->file, json_encode($fields, JSON_THROW_ON_ERROR | JSON_PRESERVE_ZERO_FRACTION) . "\n");
    }

    /** @return list<Section> those of all workers */
    public static function readAll(string $directory): array
    {
        return array_merge(...array_map(self::read(...), glob("$directory/*.journal") ?: []));
    }

    /** @return list<Section> */
    private static function read(string $path): array
    {
        $worker = basename($path, '.journal');
        $sections = [];
        $file = fopen($path, 'r') ?: throw new RuntimeException("Cannot read $path");
        // SIGKILL can cut the last line short.
        while (str_ends_with($line = (string) fgets($file), "\n")) {
            /** @var array{string, float, float, array<string, int>, string, float, float, list<float>, bool} $fields */
            $fields = json_decode($line, true, flags: JSON_THROW_ON_ERROR);
            [$kind, $asked, $start, $fences, $outcome, $end, $lastHeld, $steps, $wasRefused] = $fields;
            $sections[pack('d', $start)] = new Section(
                $worker,
                Kind::from($kind),
                $asked,
                $start,
                $fences,
                Outcome::from($outcome),
                $end,
                $lastHeld,
                $steps,
                $wasRefused,
            );
        }

        return array_values($sections);
    }
}
