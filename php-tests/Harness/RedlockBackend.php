<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\Clock;
use DistLock\Support\RedisServer;

/** Independent Redis servers, of which a majority grants a lock. They are old enough to vote unless restarted. */
final class RedlockBackend extends RedisDeployment
{
    public function __construct(int $members, private readonly float $maxTtl)
    {
        parent::__construct(array_map(fn () => RedisServer::start(), range(1, $members)));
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
        $this->awaitMaturity();
    }

    protected function primaries(): array
    {
        return $this->servers;
    }

    protected function reassemble(): void
    {
    }

    private function awaitMaturity(): void
    {
        // Redis counts whole seconds on its clock, so its uptime can be up to one too many.
        foreach ($this->servers as $member) {
            while ((int) $member->info('uptime_in_seconds') < $this->maxTtl + 1) {
                Clock::sleep(0.1);
            }
        }
    }
}
