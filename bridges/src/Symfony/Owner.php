<?php

declare(strict_types=1);

namespace DistLock\Bridge\Symfony;

use Symfony\Component\Lock\Key;
use WeakMap;

/**
 * The name under which a Key holds its lock. It travels with a serialised Key, but a forked child
 * does not get it from an inherited one: Symfony's destructor would release the parent's lock.
 *
 * @internal
 */
final class Owner
{
    private const STATE = 'distlock.owner';

    /** @var WeakMap<Key, int>|null the process that first used each Key object */
    private static ?WeakMap $users = null;

    public static function of(Key $key): ?string
    {
        if (!$key->hasState(self::STATE)) {
            return null;
        }
        $pid = (int) getmypid();

        return (self::users()[$key] ??= $pid) === $pid ? (string) $key->getState(self::STATE) : null;
    }

    public static function assign(Key $key): void
    {
        $key->setState(self::STATE, bin2hex(random_bytes(16)));
        self::users()[$key] = (int) getmypid();
    }

    /** @return WeakMap<Key, int> */
    private static function users(): WeakMap
    {
        return self::$users ??= new WeakMap();
    }
}
