<?php

declare(strict_types=1);

namespace DistLock\Bench\Store;

use DistLock\Support\MySqlServer;
use DistLock\Support\SqlServer;

/** A throwaway database on the loopback interface, on its default settings: each commit waits for the disk. */
final class SqlStore implements Store
{
    private const TICKS_PER_SECOND = 100;

    public function __construct(public readonly SqlServer $server)
    {
    }

    public function describe(): string
    {
        $name = $this->server instanceof MySqlServer ? (MySqlServer::isMariaDb() ? 'MariaDB' : 'MySQL') : 'PostgreSQL';
        preg_match('/\d+(\.\d+)+/', $this->server->column('SELECT version()')[0] ?? '', $version);

        return "$name " . ($version[0] ?? '');
    }

    /** The kernel counts, since PostgreSQL's own counters lag by seconds. */
    public function usage(): Usage
    {
        [$names, $counts] = explode("\n", (string) file_get_contents('/proc/net/netstat'));
        $segments = (int) array_combine(explode(' ', $names), explode(' ', $counts))['TCPOrigDataSent'];

        $ticks = 0;
        foreach ($this->server->processIds() as $pid) {
            $fields = explode(' ', (string) strrchr((string) @file_get_contents("/proc/$pid/stat"), ')'));
            // Its own user and system time, and that of the children that have ended.
            $ticks += array_sum(array_map(intval(...), array_slice($fields, 12, 4)));
        }

        return new Usage(intdiv($segments, 2), $ticks / self::TICKS_PER_SECOND);
    }
}
