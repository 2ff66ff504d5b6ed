<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\RedisServer;

/** Independent Redis servers, of which a majority grants a lock. They are old enough to vote unless restarted. */
final class RedlockBackend extends RedisDeployment
{
    /** @var list<RedisServer> the oldest first */
    private array $spares = [];

    /**
     * @param int $spares servers that replace restarted members between tests, which saves waiting for max_ttl
     * @param list<string> $arguments for redis-server
     */
    public function __construct(int $members, private readonly float $maxTtl, int $spares = 0, array $arguments = [])
    {
        $servers = array_map(fn () => RedisServer::start($arguments), range(1, $members + $spares));
        $this->spares = array_splice($servers, $members);
        parent::__construct($servers);
        $this->awaitMaturity();
    }

    public function dsn(): string
    {
        return $this->dsnOf($this->servers);
    }

    /** @param list<RedisServer> $members */
    public function dsnOf(array $members): string
    {
        return 'redlock://' . RedisServer::addresses($members) . "?max_ttl=$this->maxTtl";
    }

    public function network(): Network
    {
        return new Network(array_map($this->proxyOf(...), $this->servers), broadcast: true);
    }

    /** As many as a majority counts, since a call returns before the other members have answered. */
    public function waiterCount(string $key): int
    {
        $counts = array_map(fn (RedisServer $member) => self::waitersOn($member, $key), $this->servers);
        rsort($counts);

        return $counts[intdiv(count($counts), 2)];
    }

    public function recover(): void
    {
        parent::recover();
        foreach ($this->servers as $index => $member) {
            if (!$this->isMature($member)) {
                $this->spares[] = $member;
                $this->servers[$index] = array_shift($this->spares);
            }
        }
        $this->awaitMaturity();
    }

    public function shutDown(): void
    {
        parent::shutDown();
        array_map(fn (RedisServer $spare) => $spare->stop(), $this->spares);
    }

    protected function primaries(): array
    {
        return $this->servers;
    }

    protected function reassemble(): void
    {
    }

    private function isMature(RedisServer $member): bool
    {
        return (int) $member->info('uptime_in_seconds') >= $this->maxTtl + 1;
    }

    private function awaitMaturity(): void
    {
        array_map(fn (RedisServer $member) => $member->awaitUptime($this->maxTtl), $this->servers);
    }
}
