<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bench\Store\DistantRedises;
use Redis;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\Store\CombinedStore;
use Symfony\Component\Lock\Store\RedisStore;
use Symfony\Component\Lock\Strategy\ConsensusStrategy;

final class SymfonyCombined extends PackagedPeer
{
    private LockFactory $factory;

    public function __construct(private readonly DistantRedises $servers)
    {
        parent::__construct('Symfony Lock', 'php-symfony-lock');
    }

    public function connect(): void
    {
        $stores = array_map(static fn (Redis $redis): RedisStore => new RedisStore($redis), $this->servers->connect());
        $this->factory = new LockFactory(new CombinedStore($stores, new ConsensusStrategy()));
    }

    public function synchronized(string $key, Closure $section): void
    {
        $lock = $this->factory->createLock($key);
        $lock->acquire(true);
        $section();
        $lock->release();
    }
}
