<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bench\Store\RedisStore;
use Redis;
use RuntimeException;

/** SET NX PX, then a compare-and-delete by EVALSHA. */
final class BarePhpRedis implements Contender
{
    public const RELEASE = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])";

    private Redis $redis;
    private string $releaseSha;

    public function __construct(private readonly RedisStore $store)
    {
    }

    public function name(): string
    {
        return 'bare phpredis';
    }

    public function version(): string
    {
        return (string) phpversion('redis');
    }

    public function role(): Role
    {
        return Role::Baseline;
    }

    public function connect(): void
    {
        $this->redis = $this->store->connect();
        $this->releaseSha = (string) $this->redis->script('load', self::RELEASE);
    }

    public function synchronized(string $key, Closure $section): void
    {
        $token = random_bytes(16);
        if ($this->redis->set($key, $token, ['nx', 'px' => 10_000]) !== true) {
            throw new RuntimeException("$key is not free");
        }
        $section();
        if ($this->redis->evalSha($this->releaseSha, [$key, $token], 1) !== 1) {
            throw new RuntimeException("$key was lost");
        }
    }
}
