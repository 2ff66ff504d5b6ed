<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use Closure;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Grant;

/** A store that is down is an error, reported in time. It is never "busy", and not yet a loss. */
trait Outages
{
    /** @return array<string, array{Closure(Backend): void}> */
    public static function outages(): array
    {
        return [
            'crashed' => [static fn (Backend $store) => $store->crash()],
            'frozen' => [static fn (Backend $store) => $store->freeze()],
        ];
    }

    /** @dataProvider outages */
    public function testEveryWayToAcquireThrowsInTimeWhenTheStoreIs(Closure $outage): void
    {
        $this->beImpatient();
        $lock = $this->lock($this->lease, INF);
        Grant::of($lock);
        $outage($this->store());

        $calls = [
            $lock->tryAcquire(...),
            $lock->acquire(...),
            fn () => $lock->trySynchronized(self::neverRuns(), self::neverRuns()),
        ];
        foreach ($calls as $call) {
            $error = self::assertEndsWithin(
                self::TIMEOUT,
                fn () => self::assertThrows(StoreException::class, $call, '127.0.0.1:'),
            );
            self::assertSame([$this->key], $error->getKeys());
            self::assertFalse($lock->isHeld());
        }
    }

    public function testAClosedPooledConnectionIsReplacedUnseen(): void
    {
        $lock = $this->warmFaultyLock();

        $this->network()->cutExisting();
        self::assertTrue($lock->tryAcquire());
        $this->network()->cutExisting();
        $lock->release();

        $this->assertFree();
    }

    public function testAReleaseThatStallsReturnsTheResultInTimeAndIsRetriedInTheBackground(): void
    {
        $this->beImpatient();
        $lock = $this->warmFaultyLock(wait: INF);

        $result = self::assertEndsWithin(self::TIMEOUT, fn () => $lock->synchronized(function (): string {
            $this->network()->blackHoleAll();

            return 'done';
        }));

        self::assertSame('done', $result);
        self::assertFalse($lock->isHeld());
        $this->assertTaken();
        $this->network()->heal();
        $this->assertFreeSoon();
    }

    public function testAReleaseThatNeverGetsThroughIsGivenUpOnceTheLeaseIsOut(): void
    {
        $this->beImpatient();
        $lease = 2 * $this->lease;
        $lock = $this->warmFaultyLock($lease);
        $lock->acquire();
        $this->network()->cutAll();
        $lock->release();
        Clock::sleep($lease + self::TIMEOUT);

        // A claim's token names its process. The circuit breaker's probes name only the key.
        $this->network()->countRequestsWith(getmypid() . ' ' . gethostname());
        $this->network()->heal();
        Clock::sleep($this->lease);

        self::assertSame(0, $this->network()->requests());
        $this->assertFree();
    }

    public function testAnOwnerRetakesAKeyWhoseReleaseIsStillPendingAndKeepsIt(): void
    {
        $this->beImpatient();
        $lock = $this->warmFaultyLock(wait: self::LONG_LEASE / 3);
        $lock->acquire();
        $fence = $lock->fence();
        $this->network()->cutAll();
        $lock->release();
        $this->network()->heal();

        self::onceServed($lock->acquire(...));

        self::assertGreaterThan($fence, $lock->fence());
        $this->assertOutlastsItsLease($lock);
        $lock->release();
        $this->assertFree();
    }

    public function testReentryDuringAnOutageSucceedsAndLeavesNoCountBehind(): void
    {
        $this->beImpatient();
        $lock = $this->warmFaultyLock();
        $lock->acquire();

        $this->network()->cutAll();
        $lock->acquire();
        $this->network()->heal();

        self::assertSame(2, $lock->holdCount());
        $lock->release();
        $this->assertTaken();
        $lock->release();
        $this->assertFreeSoon();
    }

    public function testAHoldSurvivesAFreezeShorterThanTwoThirdsOfItsLease(): void
    {
        $lease = 2 * $this->lease;
        $lock = $this->lock($lease);
        $lock->acquire();

        $this->store()->freeze();
        Clock::sleep($lease / 2);
        $this->store()->resume();

        $this->assertOutlastsItsLease($lock, $lease / 2);
    }

    public function testRenewalRetriesThroughRefusedConnections(): void
    {
        $lease = 2 * $this->lease;
        $lock = $this->faultyLock($lease);
        $lock->acquire();

        $this->network()->cutAll();
        Clock::sleep($lease / 2);
        $this->network()->heal();

        $this->assertOutlastsItsLease($lock, $lease / 2);
    }

    public function testAHoldSurvivesItsConnectionsGoingSilentAndIsStillReleased(): void
    {
        $lease = 2 * $this->lease;
        // The default timeout is longer than this lease, so a renewal must give up sooner than that.
        $lock = $this->faultyLock($lease);
        $lock->acquire();
        $this->network()->countRequestsWith($this->key);
        Clock::waitUntil(fn () => $this->network()->requests() > 0 && $lock->remaining() > 0.8 * $lease, 'a renewal');

        $this->network()->blackHoleExisting();

        $this->assertOutlastsItsLease($lock, $lease);
        $lock->release();
        $this->assertFreeSoon();
    }
}
