<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Scripts;

/** A waiter's place in the queue. */
final class Place
{
    public function __construct(
        public readonly Claim $claim,
        public readonly int $ticket,
        public readonly int $deadline,
    ) {
    }
}
