<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bench\Store\RedisStore;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\Store\RedisStore as SymfonyStore;

final class SymfonyRedis extends PackagedPeer
{
    private LockFactory $factory;

    public function __construct(private readonly RedisStore $store)
    {
        parent::__construct('Symfony Lock', 'php-symfony-lock');
    }

    public function connect(): void
    {
        $this->factory = new LockFactory(new SymfonyStore($this->store->connect()));
    }

    public function synchronized(string $key, Closure $section): void
    {
        $lock = $this->factory->createLock($key);
        $lock->acquire(true);
        try {
            $section();
        } finally {
            $lock->release();
        }
    }
}
