<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Tests\Harness\QuorumBackend;
use DistLock\Torture\History\Kind;

/** Redis, which restarts empty, with MariaDB and etcd, which keep their data. */
final class Quorum extends Deployment
{
    private const LEASE = 1.0;

    private readonly QuorumBackend $quorum;

    public function __construct()
    {
        $this->quorum = new QuorumBackend(maxTtl: self::LEASE);
        parent::__construct($this->quorum, self::LEASE);
    }

    public function kinds(): array
    {
        return Kind::except(Kind::SHARES);
    }

    public function serverFaults(): array
    {
        $faults = self::outagesOf($this->quorum, 'every member');
        foreach ($this->quorum->members as $name => $member) {
            array_push($faults, ...self::outagesOf($member, $name));
        }

        return $faults;
    }

    public function leftNames(): array
    {
        return array_merge(...array_map(self::leftOn(...), array_values($this->quorum->members)));
    }
}
