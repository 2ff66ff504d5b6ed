<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use DistLock\Bridge\Dsn;
use Illuminate\Cache\CacheManager;
use Illuminate\Cache\Repository;
use Illuminate\Contracts\Config\Repository as Config;
use InvalidArgumentException;
use SensitiveParameter;

/**
 * Turns the configuration of the cache driver "distlock" into a store.
 *
 * @internal
 */
final class CacheDriver
{
    public const NAME = 'distlock';

    /** Defines the stores "distlock:NAME" and "distlock+NAME" when one of them is the default. */
    public static function configure(Config $config): void
    {
        $default = (string) $config->get('cache.default');
        if (preg_match('/^distlock([:+])(.+)$/', $default, $parts) === 1 && !$config->has("cache.stores.$default")) {
            [, $sign, $cache] = $parts;
            $config->set("cache.stores.$default", ['driver' => self::NAME, 'cache' => $cache, 'dual' => $sign === '+']);
        }
        // The rate limiter counts correctly on a serialising Redis connection only if it sees the store itself.
        if ($config->get("cache.stores.$default.driver") === self::NAME && $config->get('cache.limiter') === null) {
            $config->set('cache.limiter', $config->get("cache.stores.$default.cache"));
        }
    }

    /** @param array<mixed> $options */
    public static function create(
        CacheManager $caches,
        Config $config,
        #[SensitiveParameter] array $options,
    ): Repository {
        $name = (string) ($options['cache'] ?? '');
        if ($name === '' || $config->get("cache.stores.$name.driver") === self::NAME) {
            throw new InvalidArgumentException(
                'The cache driver "distlock" needs "cache": the name of another store, which keeps the data',
            );
        }
        $cache = $caches->store($name)->getStore();
        $dsn = new Dsn((string) ($options['dsn'] ?? '') ?: null);
        $dualWith = filter_var($options['dual'] ?? false, FILTER_VALIDATE_BOOL) ? $name : null;
        /** @var array<mixed> $inherited */
        $inherited = $config->get("cache.stores.$name", []);
        $prefix = (string) ($options['prefix'] ?? $inherited['prefix'] ?? $config->get('cache.prefix'));
        $store = method_exists($cache, 'tags')
            ? new TaggableCacheStore($cache, $dsn, $prefix, $dualWith)
            : new CacheStore($cache, $dsn, $prefix, $dualWith);

        // @mago-expect analysis:too-many-arguments (later versions read the store's name and "events" from it)
        return $caches->repository($store, $options + $inherited);
    }
}
