<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use DistLock\Bench\Store\RedisStore;
use Symfony\Component\Lock\Store\RedisStore as SymfonyStore;

final class SymfonyRedis extends SymfonyPeer
{
    public function __construct(private readonly RedisStore $redis)
    {
        parent::__construct('Symfony Lock');
    }

    public function store(): SymfonyStore
    {
        return new SymfonyStore($this->redis->connect());
    }
}
