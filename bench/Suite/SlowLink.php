<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\LaravelRedis;
use DistLock\Bench\Contender\PhpLockRedis;
use DistLock\Bench\Contender\SymfonyRedis;
use DistLock\Bench\Store\RedisStore;

/** One Redis over a 1 ms link, where round trips are all that counts. */
abstract class SlowLink implements Suite
{
    protected readonly RedisStore $redis;

    public function __construct()
    {
        $this->redis = new RedisStore(delay: 0.001);
    }

    public function store(): string
    {
        return "one Redis {$this->redis->version()} whose replies are delayed 1 ms";
    }

    /** @return array<string, Contender> */
    protected function peers(): array
    {
        return [
            'symfony' => new SymfonyRedis($this->redis),
            'laravel' => new LaravelRedis($this->redis),
            'php-lock' => new PhpLockRedis($this->redis),
        ];
    }
}
