<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Rules;

/** One step of an owner, which is a Fiber of a process. */
final class Call
{
    /**
     * @param string $kind "exclusive", "shared", "permit" or "lease"; empty for a step without an object
     * @param list<string> $keys
     */
    public function __construct(
        public readonly int $process,
        public readonly int $fiber,
        public readonly string $method,
        public readonly array $arguments = [],
        public readonly string $kind = '',
        public readonly array $keys = [],
        public readonly ?int $permits = null,
        public readonly ?string $leaseOwner = null,
    ) {
    }

    public function owner(): string
    {
        return "process $this->process, Fiber $this->fiber";
    }

    public function __toString(): string
    {
        $details = implode(', ', array_filter([...$this->keys, $this->permits, $this->leaseOwner]));
        $object = $this->kind ? "$this->kind($details)->" : '';

        return "{$this->owner()}: $object$this->method(" . implode(', ', $this->arguments) . ')';
    }
}
