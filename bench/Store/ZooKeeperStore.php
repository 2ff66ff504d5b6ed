<?php

declare(strict_types=1);

namespace DistLock\Bench\Store;

use DistLock\Support\ZooKeeperServer;
use RuntimeException;

/** A throwaway ZooKeeper on the loopback interface, with the default tick and syncing of its log. */
final class ZooKeeperStore implements Store
{
    private const CLOCK_TICKS_PER_SECOND = 100;

    public readonly ZooKeeperServer $server;

    public function __construct()
    {
        $this->server = ZooKeeperServer::start(['tickTime' => 2000, 'forceSync' => 'yes', 'preAllocSize' => 65536]);
    }

    public function version(): string
    {
        return $this->reported('/^Zookeeper version: ([\d.]+)/');
    }

    public function usage(): Usage
    {
        $process = explode(' ', (string) file_get_contents("/proc/{$this->server->pid()}/stat"));
        $ticks = (int) $process[13] + (int) $process[14];

        // The server counts requests, which are never fewer than round trips.
        return new Usage((int) $this->reported('/^Received: (\d+)/m'), $ticks / self::CLOCK_TICKS_PER_SECOND);
    }

    private function reported(string $pattern): string
    {
        preg_match($pattern, $this->server->report('srvr'), $match);

        return $match[1] ?? throw new RuntimeException('ZooKeeper does not serve');
    }
}
