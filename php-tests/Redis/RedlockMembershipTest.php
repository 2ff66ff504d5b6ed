<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\PrivateStoreCase;
use DistLock\Tests\Harness\RedlockBackend;
use DistLock\UnsupportedException;
use ValueError;

/**
 * Who may vote in a Redlock: each server once, and none that may have forgotten a live grant.
 *
 * @method RedlockBackend store()
 */
final class RedlockMembershipTest extends PrivateStoreCase
{
    private const MAX_TTL = 2.0;

    protected function startBackend(): Backend
    {
        return new RedlockBackend(3, self::MAX_TTL);
    }

    public function testRestartedServersDoNotVoteUntilMaxTtlHasPassedAndTheErrorSaysSo(): void
    {
        $this->beImpatient();
        $lock = $this->lock(self::MAX_TTL);
        Grant::of($lock);
        $restarted = Clock::now();
        $this->store()->restartEmpty();

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'max_ttl');

        // Uptime comes in whole seconds.
        self::assertWithin(self::MAX_TTL + 2.0, fn () => self::isServed($lock), 'the servers to vote');
        self::assertGreaterThan($restarted + self::MAX_TTL, Clock::now());
    }

    public function testARestartedMinorityDoesNoHarm(): void
    {
        $lock = $this->lock(self::MAX_TTL);
        $lock->acquire();
        $this->awaitGrantOnEach();

        $this->store()->servers[0]->restart();

        self::assertIsRenewed($lock);
        self::assertHandsOver($lock, $this->waiter($lock));
    }

    public function testARestartUnderABareMajorityLetsNobodyElseInAndEndsTheHold(): void
    {
        $this->beImpatient();
        [$unasked, $restarted] = $this->store()->servers;
        $this->store()->proxyOf($unasked)->cutAll();
        $lock = $this->faultyLock(self::MAX_TTL);
        $lock->acquire();

        $restarted->restart();

        // The key is free on two of the three.
        $rival = $this->lock(self::MAX_TTL);
        $attempt = function () use ($rival): void {
            try {
                $rival->trySynchronized(self::neverRuns());
            } catch (StoreException $error) {
                self::assertStringContainsString('max_ttl', $error->getMessage());
            }
        };
        $this->elsewhere($attempt);
        self::assertLostWithin(self::MAX_TTL, $lock);
    }

    public function testALeaseOrAnExtensionAboveMaxTtlIsRefused(): void
    {
        $tooLong = self::MAX_TTL + 0.01;
        self::assertThrows(UnsupportedException::class, fn () => $this->lock($tooLong)->acquire(), 'max_ttl');
        $byDefault = strstr($this->store()->dsn(), '?', true);
        self::assertThrows(UnsupportedException::class, fn () => $this->lock(10.01, dsn: $byDefault)->acquire());
        self::assertSame([], $this->traces());

        $lock = $this->lock(self::MAX_TTL);
        $lock->acquire();
        self::assertThrows(UnsupportedException::class, fn () => $lock->extend($tooLong), 'max_ttl');
        self::assertTrue($lock->isHeld());
    }

    public function testTooFewServersOrOneListedTwiceAreRefusedBeforeAnyRequest(): void
    {
        [$one, $other] = $this->store()->servers;
        $construct = fn (array $members) => fn () => $this->lock(self::MAX_TTL, dsn: $this->store()->dsnOf($members));

        self::assertThrows(ValueError::class, $construct([$one, $other]));
        self::assertThrows(ValueError::class, $construct([$one, $other, $one]), 'twice');
    }

    public function testOneServerUnderTwoAddressesIsNoMajority(): void
    {
        $this->beImpatient();
        [$one, $other, $third] = $this->store()->servers;
        $alias = '127.0.0.1:' . $this->store()->proxyOf($one)->port;
        $lock = $this->lock(self::MAX_TTL, dsn: str_replace($third->address(), $alias, $this->store()->dsn()));
        $other->kill();

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'same server');
    }

    public function testAServerThatHidesItsUptimeDoesNotVoteAndTheErrorNamesTheCommand(): void
    {
        $this->beImpatient();
        $this->store()->callEach('ACL', 'SETUSER', 'default', '-info');

        self::assertThrows(StoreException::class, $this->lock(self::MAX_TTL)->tryAcquire(...), 'INFO');
    }

    private function awaitGrantOnEach(): void
    {
        foreach ($this->store()->servers as $member) {
            Clock::waitUntil(fn () => RedlockBackend::isLockedOn($member, $this->key), 'every member to grant');
        }
    }
}
