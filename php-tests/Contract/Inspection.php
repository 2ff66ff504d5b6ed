<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock;
use DistLock\LockLostException;

/** Any process can see a key's holder, and end its hold. */
trait Inspection
{
    public function testAFreeKeyHasNoHolderToShowOrToForceOut(): void
    {
        $this->lock()->synchronized(fn () => null);

        self::assertSame(['holders' => [], 'waiters' => 0], $this->lock()->inspect());
        self::assertFalse($this->lock()->forceRelease());
    }

    public function testKeysListsWhatIsHeldUnderThePrefixAndNothingElse(): void
    {
        $dsn = $this->store()->dsn();
        // Each character is a wildcard or a quote somewhere.
        $prefix = "$this->key*?[a]\\%_'é:";
        ini_set('distlock.prefix', "$this->key-xa\\yz'é:");
        $this->lock(key: 'of another prefix')->acquire();
        ini_set('distlock.prefix', $prefix);
        self::assertSame([], DistLock::keys($dsn));

        // More than fit on a page.
        $held = ['.', '42', "a/b%2F \n\0\xff'{x}", str_repeat('long', 256), ...array_map(strval(...), range(100, 230))];
        array_map(fn (string $key) => $this->lock(key: $key)->acquire(), $held);
        $this->lock(key: 'released')->synchronized(fn () => null);

        sort($held, SORT_STRING);
        self::assertSame($held, $this->elsewhere(fn () => DistLock::keys($dsn)));
    }

    public function testInspectionShowsTheHolderItsCountAndItsTimeLeft(): void
    {
        $lock = $this->lock();
        $lock->acquire();
        $lock->acquire();

        $holders = $this->elsewhere($lock->inspect(...))['holders'];

        self::assertCount(1, $holders);
        ['owner' => $owner, 'remaining' => $remaining] = $holders[0];
        self::assertMatchesRegularExpression('/^[0-9a-f]{32}:\d+$/', $owner);
        self::assertTrue($remaining === null || ($remaining > 0 && $remaining <= self::LONG_LEASE + 1));
        $expected = ['key' => $this->key, 'owner' => $owner, 'host' => gethostname(), 'pid' => getmypid()];
        $expected += ['count' => 2, 'remaining' => $remaining, 'mode' => 'exclusive', 'lease' => false];
        self::assertSame($expected, $holders[0]);
    }

    public function testInspectionCountsAWaiterAndForcingLetsItIn(): void
    {
        $this->holder()->freeze();
        $waiter = $this->waiter();
        self::assertWithin(1.0, fn () => $this->lock()->inspect()['waiters'] === 1, 'the waiter to be counted');

        self::assertTrue($this->lock()->forceRelease());

        self::assertEndsWithin(0.0, $waiter->result(...));
    }

    public function testAHolderThatWasForcedOutLearnsItAtItsNextRenewal(): void
    {
        $lock = $this->lock($this->lease);
        $lock->acquire();

        $this->elsewhere($lock->forceRelease(...));

        self::assertLostWithin($this->lease / 3, $lock);
    }

    public function testAHolderThatWasForcedOutLearnsItOnReleaseAtTheLatest(): void
    {
        $lock = $this->lock();
        foreach ([fn () => $this->elsewhere($lock->forceRelease(...)), $lock->forceRelease(...)] as $force) {
            $lock->acquire();

            self::assertTrue($force());

            self::assertThrows(LockLostException::class, $lock->release(...));
        }
    }
}
