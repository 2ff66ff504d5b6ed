<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

enum Role
{
    /** The lock that the targets are for. */
    case Subject;

    /** A library that users would choose instead. */
    case Peer;

    /** The store's raw commands: the least that a lock can cost. It cannot wait. */
    case Baseline;
}
