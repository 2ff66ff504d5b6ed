<?php

declare(strict_types=1);

namespace DistLock\Bridge;

/** The arguments of DistLock's constructor that describe a hold. */
final class Options
{
    public function __construct(
        public readonly ?float $ttl = null,
        public readonly ?float $wait = null,
        public readonly bool $renew = true,
        public readonly ?float $maxHold = null,
        public readonly bool $interrupt = true,
        public readonly bool $confirm = true,
    ) {
    }
}
