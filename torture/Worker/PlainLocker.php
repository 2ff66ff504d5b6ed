<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

use Closure;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\RedisClient;
use DistLock\Torture\History\Kind;
use DistLock\Torture\History\Section;
use RuntimeException;

/** The control, which the checker must catch: SET NX PX, and a release that deletes only its own token. */
final class PlainLocker implements Locker
{
    private const RELEASE = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])";

    private ?RedisClient $client = null;

    public function __construct(private readonly string $dsn, private readonly float $lease)
    {
    }

    public function run(Kind $kind, array $keys, float $wait, Closure $section): bool
    {
        $token = bin2hex(random_bytes(16));
        $deadline = Clock::now() + $wait;
        while (!$this->call('SET', $keys[0], $token, 'NX', 'PX', (int) ($this->lease * 1000))) {
            if (Clock::now() >= $deadline) {
                return false;
            }
            Clock::sleep(0.002);
        }
        $section(new Hold(static fn (string $_key): int => Section::NO_FENCE, static fn (): bool => false));
        try {
            $this->call('EVAL', self::RELEASE, 1, $keys[0], $token);
        } catch (StoreException) {
            // The key expires.
        }

        return true;
    }

    private function call(string|int ...$words): bool
    {
        try {
            $this->client ??= new RedisClient((int) parse_url($this->dsn, PHP_URL_PORT));

            return $this->client->call(...$words) !== null;
        } catch (RuntimeException $error) {
            $this->client = null;
            throw new StoreException($error->getMessage());
        }
    }
}
