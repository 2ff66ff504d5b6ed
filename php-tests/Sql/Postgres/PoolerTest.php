<?php

declare(strict_types=1);

namespace DistLock\Tests\Sql\Postgres;

use DistLock;
use DistLock\Support\Clock;
use DistLock\Support\PgBouncer;
use DistLock\Support\PostgresServer;
use DistLock\Tests\Harness\TestCase;

final class PoolerTest extends TestCase
{
    public function testACallOutlastsThePoolersPauseAfterARestart(): void
    {
        $server = new PostgresServer(['fsync' => 'off']);
        $pooler = new PgBouncer($server, loginRetry: 1.0);
        $lock = new DistLock('order', ttl: 60.0, dsn: $server->dsn($pooler->port) . '?timeout=10');
        try {
            $lock->synchronized(function () use ($server, $pooler): void {
                $server->kill();
                Clock::waitUntil($pooler->hasMissedTheServer(...), 'the pooler to miss the server');
                $server->restart();
            });

            self::assertSame(0, $server->number("SELECT COUNT(*) FROM distlock WHERE owner <> ''"));
        } finally {
            $pooler->stop();
            $server->stop();
        }
    }
}
