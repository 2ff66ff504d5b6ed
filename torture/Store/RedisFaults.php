<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use Closure;
use DistLock\Support\RedisServer;
use DistLock\Torture\Fault\Fault;

/** What can happen to one Redis server among several. */
final class RedisFaults
{
    /** @param Closure(): list<RedisServer> $candidates */
    public static function freeze(string $name, Closure $candidates): Fault
    {
        $freeze = static fn (RedisServer $server) => $server->freeze();

        return Fault::onOneOf("freeze $name", $candidates, $freeze, static fn (RedisServer $it) => $it->resume());
    }

    /**
     * @param Closure(): list<RedisServer> $candidates
     * @param (Closure(): void)|null $beforeRestart
     */
    public static function kill(string $name, Closure $candidates, ?Closure $beforeRestart = null): Fault
    {
        $restart = static function (RedisServer $server) use ($beforeRestart): void {
            if ($beforeRestart !== null) {
                $beforeRestart();
            }
            $server->restart();
        };

        return Fault::onOneOf("kill $name", $candidates, static fn (RedisServer $it) => $it->kill(), $restart);
    }
}
