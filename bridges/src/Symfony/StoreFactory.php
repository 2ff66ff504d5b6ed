<?php

declare(strict_types=1);

namespace DistLock\Bridge\Symfony;

use SensitiveParameter;
use Symfony\Component\Lock\PersistingStoreInterface;
use Symfony\Component\Lock\Store\StoreFactory as SymfonyStoreFactory;

/** Adds "distlock:DSN" to the connections that Symfony knows. With no DSN it uses the extension's setting. */
final class StoreFactory
{
    public static function createStore(
        #[SensitiveParameter] object|string $connection,
        float $initialTtl = LeaseStore::INITIAL_TTL,
    ): PersistingStoreInterface {
        if (!is_string($connection) || !str_starts_with("$connection:", 'distlock:')) {
            // @mago-expect analysis:less-specific-argument (Symfony refuses an object that it does not know)
            return SymfonyStoreFactory::createStore($connection);
        }
        $dsn = substr($connection, strlen('distlock:'));

        return new LeaseStore(in_array($dsn, ['', '//', '//default'], true) ? null : $dsn, $initialTtl);
    }
}
