<?php

declare(strict_types=1);

namespace DistLock\Torture\History;

enum Outcome: string
{
    /** The lock told its caller that all went well. */
    case Success = 'success';
    /** The lock reported a loss, or an error. */
    case Failure = 'failure';
    /** The worker never said how the section ended. */
    case Killed = 'killed';
}
