<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Symfony\Component\Lock\PersistingStoreInterface;
use Symfony\Component\Lock\Store\CombinedStore;
use Symfony\Component\Lock\Strategy\ConsensusStrategy;

final class SymfonyCombined extends SymfonyPeer
{
    /** @param list<SymfonyPeer> $members */
    public function __construct(private readonly array $members)
    {
        parent::__construct('Symfony CombinedStore');
    }

    public function store(): CombinedStore
    {
        $connect = static fn (SymfonyPeer $member): PersistingStoreInterface => $member->store();

        return new CombinedStore(array_map($connect, $this->members), new ConsensusStrategy());
    }
}
