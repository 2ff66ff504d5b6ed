<?php

declare(strict_types=1);

namespace DistLock\Bridge;

use DistLock;

/**
 * Releases what a long-lived worker's job or request has left held, and nothing older.
 *
 * @internal
 */
final class JobScope
{
    private ?int $checkpoint = null;

    public function begin(): void
    {
        $this->checkpoint = DistLock::checkpoint();
    }

    public function end(): void
    {
        if ($this->checkpoint !== null) {
            DistLock::reset($this->checkpoint);
            $this->checkpoint = null;
        }
    }
}
