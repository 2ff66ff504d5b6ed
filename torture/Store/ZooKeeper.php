<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Support\ZooKeeperServer;
use DistLock\Tests\Harness\ZooKeeperBackend;
use DistLock\Torture\Fault\Fault;
use DistLock\Torture\History\Footprint;
use DistLock\Torture\History\Kind;

/** An ensemble of three. */
final class ZooKeeper extends Deployment
{
    private const TICK_MS = 200;

    private readonly ZooKeeperBackend $ensemble;

    public function __construct()
    {
        $this->ensemble = new ZooKeeperBackend(ZooKeeperServer::startEnsemble(['tickTime' => self::TICK_MS]));
        parent::__construct($this->ensemble, lease: 2.0);
    }

    public function kinds(): array
    {
        return Kind::except([...Kind::SHARES, ...Kind::LEASES]);
    }

    public function serverFaults(): array
    {
        $kill = static fn (ZooKeeperServer $server) => $server->kill();
        $freeze = static fn (ZooKeeperServer $server) => $server->freeze();
        $revive = static fn (ZooKeeperServer $server) => $server->revive();
        $faults = self::outagesOf($this->ensemble, 'every member');
        foreach (['leader' => 'the leader', 'follower' => 'a follower'] as $mode => $name) {
            $candidates = fn (): array => $this->members($mode) ?: $this->ensemble->servers;
            $faults[] = Fault::onOneOf("kill $name", $candidates, $kill, $revive);
            $faults[] = Fault::onOneOf("freeze $name", $candidates, $freeze, $revive);
        }

        return $faults;
    }

    public function awaitHealth(): void
    {
        self::await(fn (): bool => count($this->members('follower')) === 2, 'the ensemble to form');
    }

    /** A session, which the leader may have heard of half a tick late. */
    public function freeAfter(): float
    {
        return 1.5 * $this->lease + 1.5 * self::TICK_MS / 1000;
    }

    public function leftNames(): array
    {
        return array_values(array_diff(parent::leftNames(), [ZooKeeperBackend::BASE]));
    }

    /** The sessions have a thread of their own, and one lease needs one of them. */
    public function allowance(): Footprint
    {
        return new Footprint(2, 3 * self::DESCRIPTORS_PER_RUNTIME + 1);
    }

    /** @return list<ZooKeeperServer> */
    private function members(string $mode): array
    {
        $matches = static fn (ZooKeeperServer $server): bool => $server->mode() === $mode;

        return array_values(array_filter($this->ensemble->servers, $matches));
    }
}
