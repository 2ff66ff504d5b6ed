<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Scripts;

use Closure;
use DistLock;
use DistLock\Lease;
use DistLock\Support\RedisClient;
use DistLock\Support\RedisServer;
use DistLock\Tests\Model\Run;
use RuntimeException;

/** Calls the scripts that the extension has left in a server's cache, with the arguments that it would give. */
final class Scripts
{
    public const RECEIPT_LIFE = 4000;
    private const LIST_EXPIRIES = <<<'LUA'
        local keys = redis.call('KEYS', '*')
        for index, name in ipairs(keys) do keys[index] = {name, redis.call('PTTL', name)} end
        return keys
        LUA;

    private readonly RedisClient $client;
    private readonly RedisClient $subscriber;

    /** @param array<string, string> $hashes from load() */
    public function __construct(RedisServer $server, private readonly array $hashes, private readonly Run $run)
    {
        $this->client = new RedisClient($server->port);
        $this->subscriber = new RedisClient($server->port);
        $this->subscriber->call('SUBSCRIBE', 'keeps the connection a subscriber');
    }

    /** @return array<string, string> each script's hash, as the server saw the extension call it */
    public static function load(RedisServer $server): array
    {
        $server->call('CONFIG', 'SET', 'slowlog-log-slower-than', 0);
        $hashOf = function (Closure $action) use ($server): string {
            $server->call('SLOWLOG', 'RESET');
            $action();
            $commands = array_column($server->items('SLOWLOG', 'GET', 100), 3);

            return current(array_filter($commands, fn (array $words) => $words[0] === 'EVALSHA'))[1];
        };
        $one = new DistLock('one', 3600.0, dsn: $server->dsn());
        $several = new DistLock(['two', 'three'], 3600.0, dsn: $server->dsn());
        $lease = new Lease('lease', 3600.0, dsn: $server->dsn());
        $lease->tryAcquire();
        $hashes = array_map($hashOf, [
            'acquire' => $one->acquire(...),
            'renew' => fn () => $one->extend(7200.0),
            'inspect' => $one->inspect(...),
            'release' => $one->release(...),
            'acquire_all' => $several->acquire(...),
            'release_all' => $several->release(...),
            'transfer' => $lease->demote(...),
        ]);
        $server->call('CONFIG', 'SET', 'slowlog-log-slower-than', -1);

        return $hashes;
    }

    public function acquire(Claim $claim, int $ticket): mixed
    {
        $place = match (true) {
            $claim->life === null => [],
            $claim->listens => [$claim->life, $ticket, "wake:$claim->token"],
            default => $ticket ? [$claim->life, $ticket] : [$claim->life],
        };

        return $this->call('acquire', self::keysOf($claim), [$claim->token, $claim->lease, $claim->mode, ...$place]);
    }

    /** @param list<Claim> $claims */
    public function acquireAll(array $claims): mixed
    {
        $keys = array_merge(...array_map(self::keysOf(...), $claims));

        return $this->call('acquire_all', $keys, [$claims[0]->lease, ...array_column($claims, 'token')]);
    }

    public function renew(Claim $claim, int $lease, int $depth, ?int $fence): mixed
    {
        [$lock, , , $counter, $void] = self::keysOf($claim);
        $keys = $claim->mode === 'x' && $fence === null ? [$lock] : [$lock, $counter, $void];

        return $this->call('renew', $keys, [$claim->token, $lease, $depth, ...(array) $fence]);
    }

    public function transfer(Claim $claim, Claim $heir): mixed
    {
        return $this->call('transfer', self::keysOf($heir), [$heir->token, $heir->lease, $heir->mode, $claim->token]);
    }

    public function release(Claim $claim, string $client, bool $isInDoubt): mixed
    {
        $keys = self::keysOf($claim, "receipt:$client");
        $arguments = [$claim->token, self::RECEIPT_LIFE];

        return $isInDoubt
            ? $this->call('release', [...$keys, "void:$claim->token"], [...$arguments, $claim->lease])
            : $this->call('release', $keys, $arguments);
    }

    /** @param list<Claim> $claims */
    public function releaseAll(array $claims, string $client): mixed
    {
        $keys = array_merge(...array_map(fn (Claim $it) => self::keysOf($it, "receipt:$client"), $claims));

        return $this->call('release_all', $keys, [self::RECEIPT_LIFE, ...array_column($claims, 'token')]);
    }

    public function inspect(string $lock): array
    {
        return $this->client->call('EVALSHA', $this->hashes['inspect'], 3, "lock:$lock", "waiters:$lock", 'void:');
    }

    /** @return array<string, int> every key but the fence counter, with its time left */
    public function expiries(): array
    {
        $expiries = array_column($this->client->call('EVAL', self::LIST_EXPIRIES, 0), 1, 0);

        return array_diff_key($expiries, ['fence' => null]);
    }

    public function listen(Claim $claim, bool $listens): void
    {
        $this->subscriber->call($listens ? 'SUBSCRIBE' : 'UNSUBSCRIBE', "wake:$claim->token");
    }

    /** @return list<string> "CHANNEL MESSAGE" for each wake-up since the last call. An empty one wakes nobody. */
    public function wakeUps(): array
    {
        $wakeUps = [];
        for ($reply = $this->subscriber->call('PING'); $reply[0] !== 'pong'; $reply = $this->subscriber->read()) {
            array_push($wakeUps, ...($reply[2] === '' ? [] : ["$reply[1] $reply[2]"]));
        }

        return $wakeUps;
    }

    /** All locks share the fence counter and a client's receipt, as those of one bucket do. */
    private static function keysOf(Claim $claim, ?string $last = null): array
    {
        $lock = $claim->lock;

        return ["lock:$lock", "queue:$lock", "waiters:$lock", 'fence', $last ?? "void:$claim->token"];
    }

    private function call(string $script, array $keys, array $arguments): mixed
    {
        try {
            $reply = $this->client->call('EVALSHA', $this->hashes[$script], count($keys), ...$keys, ...$arguments);
        } catch (RuntimeException $error) {
            $reply = $error->getMessage();
        }
        $this->run->note("$script $keys[0] " . json_encode($arguments) . ' => ' . json_encode($reply));

        return $reply;
    }
}
