<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use DistLock;

/** The extension with an event listener that does nothing. */
final class Listening extends Extension
{
    public function connect(): void
    {
        parent::connect();
        DistLock::onEvent(static fn (array $event): bool => true);
    }
}
