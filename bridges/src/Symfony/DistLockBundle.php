<?php

declare(strict_types=1);

namespace DistLock\Bridge\Symfony;

use DistLock\Bridge\DistLockFactory;
use DistLock\Bridge\LockFactory;
use Symfony\Component\DependencyInjection\Compiler\CompilerPassInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\HttpKernel\Bundle\Bundle;
use Symfony\Component\Lock\Store\StoreFactory as SymfonyStoreFactory;

/** Lets framework.lock name distlock, offers a LockFactory, and cleans up after a worker's jobs. */
final class DistLockBundle extends Bundle implements CompilerPassInterface
{
    private const INITIAL_TTL = 'distlock.initial_ttl';

    public function build(ContainerBuilder $container): void
    {
        $container->setParameter(self::INITIAL_TTL, LeaseStore::INITIAL_TTL);
        $container->register(LockFactory::class, DistLockFactory::class);
        $container->register(WorkerSubscriber::class)->addTag('kernel.event_subscriber');
        $container->addCompilerPass($this);
    }

    /** The choice of store is left to run time, since the connection is often an environment variable. */
    public function process(ContainerBuilder $container): void
    {
        foreach ($container->getDefinitions() as $definition) {
            if ($definition->getFactory() !== [SymfonyStoreFactory::class, 'createStore']) {
                continue;
            }
            $definition->setFactory([StoreFactory::class, 'createStore']);
            $definition->setArgument(1, '%' . self::INITIAL_TTL . '%');
            // From 7.2, Symfony takes a bare word for the id of a service.
            /** @var object|string $connection */
            $connection = $definition->getArgument(0);
            if ($connection instanceof Reference && (string) $connection === 'distlock') {
                $definition->setArgument(0, 'distlock');
            }
        }
    }
}
