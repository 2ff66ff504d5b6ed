<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Scripts;

/** One bid for a lock. */
final class Claim
{
    /** From its last refusal. */
    public int $ticket = 0;
    /** Nobody listens on its channel any more. */
    public bool $isDead = false;

    /**
     * @param string|int $mode "x", "d" for a Lease, 0 for a reader, or a number of permits
     * @param int|null $life of its place in the queue; none for a single attempt
     */
    public function __construct(
        public readonly string $token,
        public readonly string $lock,
        public readonly string|int $mode,
        public readonly int $lease,
        public readonly ?int $life = null,
        public readonly bool $listens = false,
    ) {
    }

    /** As Modes names it. */
    public function kind(): string|int
    {
        return is_string($this->mode) ? 'exclusive' : ($this->mode ?: 'shared');
    }
}
