<?php

declare(strict_types=1);

namespace DistLock\Torture\History;

/** What a process has open. */
final class Footprint
{
    public function __construct(public readonly int $threads, public readonly int $descriptors)
    {
    }

    public static function of(int $pid): self
    {
        return new self(count(glob("/proc/$pid/task/*") ?: []), count(scandir("/proc/$pid/fd") ?: []));
    }

    public function minus(self $other): self
    {
        return new self($this->threads - $other->threads, $this->descriptors - $other->descriptors);
    }

    public function exceeds(self $limit): bool
    {
        return $this->threads > $limit->threads || $this->descriptors > $limit->descriptors;
    }

    public function __toString(): string
    {
        return "$this->threads threads and $this->descriptors descriptors";
    }
}
