<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\PersistingStoreInterface;

/** Symfony Lock on one of its stores. */
abstract class SymfonyPeer extends PackagedPeer
{
    private LockFactory $factory;

    public function __construct(string $name)
    {
        parent::__construct($name, 'php-symfony-lock');
    }

    abstract public function store(): PersistingStoreInterface;

    public function connect(): void
    {
        $this->factory = new LockFactory($this->store());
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
