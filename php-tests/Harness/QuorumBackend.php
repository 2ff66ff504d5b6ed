<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

/** Redis, MySQL and etcd, of which any two grant a lock. */
final class QuorumBackend implements Backend
{
    /** @var array{redis: RedisBackend, mysql: SqlBackend, etcd: EtcdBackend} */
    public readonly array $members;

    public function __construct(private readonly float $maxTtl)
    {
        $this->members = ['redis' => new RedisBackend(), 'mysql' => SqlBackend::mysql(), 'etcd' => new EtcdBackend()];
        $this->members['redis']->server->awaitUptime($maxTtl);
    }

    public function dsn(): string
    {
        return 'quorum(' . implode(' ', $this->each('dsn')) . ")?max_ttl=$this->maxTtl";
    }

    public function faultyDsn(): string
    {
        return 'quorum(' . implode(' ', $this->each('faultyDsn')) . ")?max_ttl=$this->maxTtl";
    }

    public function network(): Network
    {
        return new Network(array_merge(...array_column($this->each('network'), 'proxies')), broadcast: true);
    }

    public function shortLease(): float
    {
        return max($this->each('shortLease'));
    }

    /** As many as a majority counts. */
    public function waiterCount(string $key): int
    {
        $counts = $this->each('waiterCount', $key);
        sort($counts);

        return $counts[1];
    }

    public function storedNames(): array
    {
        return array_merge(...$this->each('storedNames'));
    }

    public function wipe(): void
    {
        $this->each('wipe');
    }

    public function freeze(): void
    {
        $this->each('freeze');
    }

    public function resume(): void
    {
        $this->each('resume');
    }

    public function crash(): void
    {
        $this->each('crash');
    }

    public function restartEmpty(): void
    {
        $this->each('restartEmpty');
    }

    public function recover(): void
    {
        $this->each('recover');
        $this->members['redis']->server->awaitUptime($this->maxTtl);
    }

    public function shutDown(): void
    {
        $this->each('shutDown');
    }

    private function each(string $method, string ...$arguments): array
    {
        return array_values(array_map(fn (Backend $member) => $member->$method(...$arguments), $this->members));
    }
}
