<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\RedisCluster;
use DistLock\Support\RedisServer;

/** A Redis Cluster. */
final class ClusterBackend extends RedisDeployment
{
    public function __construct(private readonly RedisCluster $cluster)
    {
        parent::__construct($cluster->nodes);
    }

    public function dsn(): string
    {
        return $this->cluster->dsn();
    }

    /** The slot of a lock under a prefix without braces: that of its hash tag, one of 64. */
    public static function slotOf(string $key): int
    {
        return self::crc16(sprintf('%02x', crc32($key) % 64)) % 16384;
    }

    public function primaryOf(string $key): RedisServer
    {
        return $this->cluster->serversOf(self::slotOf($key))[0];
    }

    public function replicasOf(string $key): array
    {
        return array_slice($this->cluster->serversOf(self::slotOf($key)), 1);
    }

    /** A key that some other primary grants. */
    public function keyApartFrom(string $key): string
    {
        $other = $key;
        while ($this->primaryOf($other) === $this->primaryOf($key)) {
            $other .= '+';
        }

        return $other;
    }

    protected function primaries(): array
    {
        return array_values(array_filter($this->servers, fn (RedisServer $node) => $node->isPrimary()));
    }

    protected function reassemble(): void
    {
        $this->cluster->awaitHealth();
    }

    protected function referrals(): array
    {
        return [":%d\r\n"];
    }

    private static function crc16(string $bytes): int
    {
        $crc = 0;
        foreach (unpack('C*', $bytes) as $byte) {
            $crc ^= $byte << 8;
            for ($bit = 0; $bit < 8; $bit++) {
                $crc = ($crc << 1 ^ ($crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
            }
        }

        return $crc;
    }
}
