<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Tests\Harness\RedlockBackend;
use DistLock\Torture\History\Kind;

/** Three servers, which restart empty. */
final class Redlock extends Deployment
{
    private const LEASE = 1.0;

    private readonly RedlockBackend $redlock;

    public function __construct()
    {
        $this->redlock = new RedlockBackend(members: 3, maxTtl: self::LEASE);
        parent::__construct($this->redlock, self::LEASE);
    }

    public function kinds(): array
    {
        return Kind::except(Kind::SHARES);
    }

    public function serverFaults(): array
    {
        $members = fn (): array => $this->redlock->servers;

        return [
            RedisFaults::freeze('a server', $members),
            RedisFaults::kill('a server', $members),
            ...self::outagesOf($this->redlock, 'every server'),
        ];
    }
}
