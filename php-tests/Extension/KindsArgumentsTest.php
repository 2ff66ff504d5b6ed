<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use Closure;
use DistLock;
use DistLock\Lease;
use DistLock\Tests\Harness\RedisCase;
use ValueError;

/** The limits of lists, semaphores, leases and quorums. */
final class KindsArgumentsTest extends RedisCase
{
    private const THREE = 'redis://a redis://b redis://c';

    /** @return array<string, array{Closure, string}> */
    public static function refusals(): array
    {
        $quorum = fn (string $dsn) => fn () => new DistLock('k', dsn: $dsn);

        return [
            'no keys' => [fn () => new DistLock([]), '#1 ($key) must list 1 to 1024 keys'],
            'too many keys' => [fn () => new DistLock(array_map(strval(...), range(0, 1024))), '1 to 1024 keys'],
            'a number in a list' => [fn () => new DistLock(['a', 1]), 'must list only strings'],
            'an empty key in a list' => [fn () => new DistLock(['a', '']), 'keys of 1 to 1024 bytes'],
            'no permits' => [fn () => DistLock::semaphore('k', 0), '#2 ($permits) must be between 1 and'],
            'a semaphore\'s ttl' => [fn () => DistLock::semaphore('k', 1, 0.0), '#3 ($ttl)'],
            'a semaphore\'s DSN' => [fn () => DistLock::semaphore('k', 1, dsn: 'x://y'), '#5 ($dsn) is not a valid'],
            'a reader\'s maxHold' => [fn () => DistLock::shared('k', maxHold: -1), '#6 ($maxHold)'],
            'a lease\'s ttl' => [fn () => new Lease('k', NAN), '#2 ($ttl) must be between 0.05 seconds and a year, or'],
            'a long owner' => [fn () => new Lease('k', 1, str_repeat('o', 256)), '#3 ($owner) must be 1 to 255'],
            'a quorum of two' => [$quorum('quorum(redis://a redis://b)'), 'at least three'],
            'a member twice' => [$quorum('quorum(redis://a:6379 redis://a redis://b)'), 'same server twice'],
            'commas' => [$quorum('quorum(redis://a,redis://b,redis://a)'), 'same server twice'],
            'an open quorum' => [$quorum('quorum(' . self::THREE), '")" is missing'],
            'a local member' => [$quorum('quorum(file:///tmp ' . self::THREE . ')'), 'member 1 of the quorum'],
            'a nested quorum' => [$quorum('quorum(redlock://d,e,f ' . self::THREE . ')'), 'is a quorum itself'],
            'a quorum\'s option' => [$quorum('quorum(' . self::THREE . ')?size=3'), '"size" is unknown'],
        ];
    }

    /** @dataProvider refusals */
    public function testABadArgumentIsNamed(Closure $make, string $message): void
    {
        self::assertThrows(ValueError::class, $make, $message);
    }

    public function testNoFactoryShowsAPasswordInItsErrorOrTrace(): void
    {
        $this->iniSet('zend.exception_ignore_args', '0');
        $dsn = 'quorum(redis://:hunter hunter2@a redis://b redis://c)';

        foreach (['shared' => ['k'], 'semaphore' => ['k', 1], 'lease' => ['k', 1.0]] as $kind => $arguments) {
            $make = fn () => $kind === 'lease'
                ? new Lease(...$arguments, dsn: $dsn)
                : DistLock::$kind(...$arguments, dsn: $dsn);
            $error = self::assertThrows(ValueError::class, $make);
            self::assertStringNotContainsString('hunter', $error->getMessage() . print_r($error->getTrace()[0], true));
        }
    }

    public function testTheLargestListTakesTwoRoundTripsAndNests(): void
    {
        $keys = array_map(fn (int $number) => str_pad("$number", 1024, "\xff"), range(1, 1024));
        $lock = new DistLock(['again' => $keys[0], ...$keys], 600.0, dsn: $this->redis->dsn());
        $lock->synchronized(fn () => null);
        $this->redis->call('CONFIG', 'RESETSTAT');

        $fences = $lock->synchronized(fn () => array_map($lock->fence(...), $keys));

        self::assertStringContainsString('cmdstat_evalsha:calls=2,', $this->redis->call('INFO', 'commandstats'));
        self::assertGreaterThan(0, min($fences));
        self::assertSame(2, $lock->synchronized(fn () => $lock->synchronized($lock->holdCount(...))));
    }
}
