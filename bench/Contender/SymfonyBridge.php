<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bridge\Symfony\LeaseStore;
use Symfony\Component\Lock\LockFactory;

final class SymfonyBridge extends Bridge
{
    private LockFactory $factory;

    public function connect(): void
    {
        $this->factory = new LockFactory(new LeaseStore($this->dsn));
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
