<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\RedisDeployment;
use DistLock\Torture\Fault\Fault;
use DistLock\Torture\History\Kind;

/**
 * Redis primaries that fail over to replicas. A replica that is behind may lack locks, so every
 * replica catches up between two faults.
 */
abstract class Replicated extends Deployment
{
    protected const DOWN_AFTER = 1.0;

    protected function __construct(private readonly RedisDeployment $redis, private readonly int $shards)
    {
        // Long enough for some holds to outlast a failover.
        parent::__construct($redis, lease: 2.0);
    }

    abstract protected function orderFailover(RedisServer $replica): void;

    /** Whether those who watch the servers agree that all are well. */
    abstract protected function isSettled(): bool;

    public function kinds(): array
    {
        return Kind::cases();
    }

    public function serverFaults(): array
    {
        // An empty primary that came back in office would be a loss of data.
        $awaitSuccessor = fn () => self::await($this->hasItsPrimaries(...), 'a failover');

        return [
            RedisFaults::freeze('a primary', $this->primaries(...)),
            RedisFaults::kill('a primary', $this->primaries(...), $awaitSuccessor),
            RedisFaults::freeze('a replica', $this->replicas(...)),
            RedisFaults::kill('a replica', $this->replicas(...)),
            Fault::onOneOf(
                'force a failover',
                $this->replicas(...),
                $this->orderFailover(...),
                static fn (RedisServer $_replica) => null,
            ),
        ];
    }

    public function awaitHealth(): void
    {
        self::await(fn (): bool => $this->isSettled() && $this->hasItsPrimaries(), 'the replicas to catch up');
    }

    /** @return list<RedisServer> */
    protected function primaries(): array
    {
        return array_values(array_filter($this->redis->servers, static fn (RedisServer $it): bool => $it->isPrimary()));
    }

    /** @return list<RedisServer> */
    private function replicas(): array
    {
        $isReplica = static fn (RedisServer $server): bool => $server->isAwake() && !$server->isPrimary();

        return array_values(array_filter($this->redis->servers, $isReplica));
    }

    /** Whether each shard has one, and every other server that runs follows it. */
    private function hasItsPrimaries(): bool
    {
        $primaries = $this->primaries();
        $online = static fn (RedisServer $it): int => substr_count($it->text('INFO', 'replication'), 'state=online');
        $isLinked = static fn (RedisServer $replica): bool => $replica->info('master_link_status') === 'up';
        $replicas = $this->replicas();

        return count($primaries) === $this->shards
            && array_sum(array_map($online, $primaries)) === count($replicas)
            && array_filter($replicas, $isLinked) === $replicas;
    }
}
