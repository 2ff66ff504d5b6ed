<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\Clock;

/** For tests of the permissions that docs/redis.md publishes. */
trait RestrictedUser
{
    /** @return list<string> the words of the command that makes the user */
    private static function documentedAcl(string $user): array
    {
        return self::documentedWords("/^(ACL SETUSER $user .*)$/m");
    }

    /** @return list<string> */
    private static function documentedWords(string $pattern): array
    {
        $page = file_get_contents(dirname(__DIR__, 2) . '/docs/redis.md');
        self::assertSame(1, preg_match_all($pattern, $page, $found));

        return explode(' ', stripslashes($found[1][0]));
    }

    private function assertTheLockWorksAs(string $dsn): void
    {
        $lock = $this->lock($this->lease, dsn: $dsn);
        $lock->acquire();
        $fence = $lock->fence();
        $lock->synchronized(fn () => $lock->extend($this->lease));
        self::assertFalse($this->elsewhere(fn () => $lock->tryAcquire(0.05)));
        $waiters = [$this->waiter($lock), $this->waiter($lock), $this->waiter($lock)];
        array_shift($waiters)->kill();
        Clock::sleep(1.3 * $this->lease);

        $first = self::assertHandsOver($lock, $waiters[0], 1.0);

        self::assertGreaterThan($fence, $first->fence);
        self::assertGreaterThan($first->fence, $waiters[1]->result()->fence);
        self::assertWithin(0, fn () => $this->traces() === [], 'the keys to go');
    }
}
