<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Grant;

/** For topologies in which the client looks its primary up, here without replicas. */
trait DiscoveredPrimary
{
    /** @return array<string, array{float, float, float}> the wait, the lease, and how long an acquire tries */
    public static function patience(): array
    {
        return [
            'its wait' => [1.2, self::LONG_LEASE, 1.2],
            'its lease' => [INF, 1.2, 1.2],
            'the timeout' => [0.0, self::LONG_LEASE, self::TIMEOUT],
        ];
    }

    /** @dataProvider patience */
    public function testAnAcquireHopesForAFailoverAsLongAs(float $wait, float $lease, float $patience): void
    {
        $this->beImpatient();
        $lock = $this->lock($lease, $wait);
        Grant::of($lock);
        $primary = $this->store()->primaryOf($this->key);
        $primary->freeze();
        $start = Clock::now();

        $acquire = fn () => self::assertThrows(StoreException::class, $lock->acquire(...), $primary->address());
        self::assertEndsWithin($patience, $acquire);

        self::assertGreaterThan(0.8 * $patience, Clock::now() - $start);
    }

    public function testTheBreakerTurnsAnAcquireAwayOnlyOnceTheOutageHasOutlastedItsPatience(): void
    {
        $this->beImpatient();
        $lock = $this->lock();
        Grant::of($lock);
        $this->store()->primaryOf($this->key)->freeze();
        $errorAfter = fn (float $wait) => self::assertThrows(StoreException::class, fn () => $lock->acquire($wait))
            ->getMessage();

        self::assertStringNotContainsString(self::BREAKER_OPEN, $errorAfter(0.0));
        self::assertStringContainsString(self::BREAKER_OPEN, $errorAfter(0.0));
        self::assertStringNotContainsString(self::BREAKER_OPEN, $errorAfter(2.0));
        self::assertStringContainsString(self::BREAKER_OPEN, $errorAfter(2.0));
    }

    public function testAFreeKeyCostsTwoRoundTripsAndNoWait(): void
    {
        $lock = $this->warmFaultyLock();
        $this->network()->countRequestsWith('');

        array_map(fn () => Grant::of($lock), range(1, 100));

        // The look-up may have come due meanwhile.
        self::assertEqualsWithDelta(2 * 100 + 5, $this->network()->requests(), 5);
        $this->network()->countRequestsWith('WAIT');
        Grant::of($lock);
        self::assertSame(0, $this->network()->requests());
    }
}
