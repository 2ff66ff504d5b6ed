<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Symfony\Component\Lock\Store\FlockStore;

/** The kernel's lock: it has no lease, no fence and no record of its holder. */
final class SymfonyFlock extends SymfonyPeer
{
    public function __construct(private readonly string $directory)
    {
        parent::__construct('Symfony FlockStore');
    }

    public function store(): FlockStore
    {
        return new FlockStore($this->directory);
    }
}
