<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Support\EtcdServer;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Torture\Fault\Fault;
use DistLock\Torture\History\Kind;

/** Three members. The leader is never frozen: one that stalls can revoke leases that are being kept alive. */
final class Etcd extends Deployment
{
    /** How long dead waiters keep their places. */
    private const QUEUE_LIFE = 3.5;

    private readonly EtcdBackend $cluster;

    public function __construct()
    {
        $this->cluster = new EtcdBackend(['--heartbeat-interval=50', '--election-timeout=500', '--unsafe-no-fsync'], 3);
        parent::__construct($this->cluster, lease: 2.0);
    }

    public function kinds(): array
    {
        return Kind::except(Kind::SHARES);
    }

    public function serverFaults(): array
    {
        $leaders = fn (): array => $this->members(areLeaders: true) ?: $this->cluster->members;
        $followers = fn (): array => $this->members(areLeaders: false);
        $kill = static fn (EtcdServer $member) => $member->crash();
        $restart = static fn (EtcdServer $member) => EtcdServer::restart([$member]);

        return [
            Fault::onOneOf('kill the leader', $leaders, $kill, $restart),
            Fault::onOneOf('kill a follower', $followers, $kill, $restart),
            Fault::onOneOf(
                'freeze a follower',
                $followers,
                static fn (EtcdServer $member) => $member->freeze(),
                static fn (EtcdServer $member) => $member->resume(),
            ),
            Fault::between('kill every member', $this->cluster->crash(...), $this->cluster->recover(...)),
        ];
    }

    public function awaitHealth(): void
    {
        self::await(fn (): bool => count($this->members(areLeaders: true)) === 1, 'a leader');
    }

    /** A new leader adds an election timeout to each lease. */
    public function freeAfter(): float
    {
        return self::QUEUE_LIFE + 0.5;
    }

    /** @return list<EtcdServer> */
    private function members(bool $areLeaders): array
    {
        $matches = static fn (EtcdServer $member): bool => $member->isLeader() === $areLeaders;

        return array_values(array_filter($this->cluster->members, $matches));
    }
}
