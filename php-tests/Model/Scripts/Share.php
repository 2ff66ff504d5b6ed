<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Scripts;

/** What a holder has of a lock. */
final class Share
{
    /** Null until a reply shows it. */
    public ?int $fence = null;

    /** @param int $depth 0 for a hand-off that its waiter has yet to confirm */
    public function __construct(public readonly Claim $claim, public int $deadline, public int $depth = 1)
    {
    }
}
