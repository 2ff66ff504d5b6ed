<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use Closure;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Grant;
use DomainException;

/** A hold lasts as long as its owner wants, and no longer. */
trait Renewal
{
    /** @return array<string, array{Closure(float): mixed}> */
    public static function occupations(): array
    {
        return [
            'sleeps' => [static fn (float $seconds) => usleep((int) ($seconds * 1e6))],
            'computes' => [static function (float $seconds): void {
                for ($end = Clock::now() + $seconds; Clock::now() < $end;) {
                    md5('work');
                }
            }],
            'blocks in a read' => [static function (float $seconds): void {
                $pair = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
                stream_set_timeout($pair[0], 0, (int) ($seconds * 1e6));
                fread($pair[0], 1);
            }],
        ];
    }

    /** @dataProvider occupations */
    public function testAHoldOutlastsItsLeaseWhilePhp(Closure $occupy): void
    {
        $lock = $this->lock($this->lease);
        $lock->acquire();
        $waiter = $this->waiter();
        $start = Clock::now();

        $occupy(1.5 * $this->lease);

        self::assertGreaterThan(1.4 * $this->lease, Clock::now() - $start, 'Renewal cut the call short');
        self::assertHandsOver($lock, $waiter);
    }

    public function testAShortLeaseIsRenewedInTimeWhileALongOneIsHeld(): void
    {
        $this->lock(key: "$this->key-long")->acquire();
        $lock = $this->lock($this->lease);
        $lock->acquire();

        $this->assertOutlastsItsLease($lock);
        self::assertLessThanOrEqual($this->lease, $lock->remaining());
    }

    public function testAFixedLeaseRunsOut(): void
    {
        $lock = $this->lock($this->lease, renew: false);
        $start = Clock::now();
        $lock->acquire();

        self::assertGreaterThan($start + 0.95 * $this->lease, $this->elsewhere(fn () => Grant::of($this->lock()))->at);
        self::assertFalse($lock->isHeld());
    }

    public function testMaxHoldEndsARenewedHoldHoweverItIsExtended(): void
    {
        $maxHold = 2 * $this->lease;
        $lock = $this->lock($this->lease, maxHold: $maxHold);
        $start = Clock::now();
        $lock->acquire();
        $waiter = $this->waiter();

        $lock->extend(self::LONG_LEASE);

        self::assertLessThanOrEqual($maxHold, $lock->remaining());
        self::assertGreaterThan($start + 0.9 * $maxHold, self::assertEndsWithin($maxHold, $waiter->result(...))->at);
        self::assertFalse($lock->isHeld());
    }

    /** @return array<string, array{int}> */
    public static function leasesToMaxHold(): array
    {
        return ['shorter than the lease' => [10], 'equal to the lease' => [1]];
    }

    /** @dataProvider leasesToMaxHold */
    public function testTheKeyIsFreeAfterAMaxHold(int $leases): void
    {
        $lock = $this->lock(min($leases * $this->lease, self::LONG_LEASE), maxHold: $this->lease);
        $lock->acquire();

        self::assertTrue($this->elsewhere(fn () => $this->lock()->tryAcquire($this->lease + self::SLACK)));
        self::assertLostWithin(0, $lock);
    }

    public function testExtendLengthensAFixedLeaseAndNeverShortensIt(): void
    {
        $lock = $this->lock($this->lease, renew: false);
        $lock->acquire();

        $lock->extend(self::LONG_LEASE);
        $lock->extend($this->lease);

        self::assertEqualsWithDelta(self::LONG_LEASE, $lock->remaining(), self::SLACK);
        $this->assertOutlastsItsLease($lock);
    }

    public function testRenewalDoesNotUndoAnExtension(): void
    {
        $lock = $this->faultyLock($this->lease);
        $lock->acquire();
        $lock->extend(self::LONG_LEASE);
        Clock::sleep($this->lease / 2);

        $this->network()->cutAll();

        $this->assertOutlastsItsLease($lock);
    }

    public function testThousandsOfShortAndFailedSectionsLeaveNoKeyAndNoRenewal(): void
    {
        foreach (range(1, 2000) as $number) {
            $lock = $this->lock($this->lease, dsn: $this->store()->faultyDsn(), key: $this->key . $number % 100);
            try {
                $lock->synchronized(fn () => $number % 2 ?: throw new DomainException());
            } catch (DomainException) {
                continue;
            }
        }
        $this->network()->countRequestsWith($this->key);

        Clock::sleep($this->lease);

        self::assertSame(0, $this->network()->requests());
        // A slow member of a quorum may have kept a key, and etcd's leases end late.
        self::assertWithin($this->lease, fn () => $this->traces() === [], 'the keys to go');
    }

    public function testReadingAHoldsStateCostsNoRoundTrip(): void
    {
        $lock = $this->faultyLock();
        $lock->acquire();
        // A quorum writes its fence back the first time.
        $fence = $lock->fence();
        $this->network()->countRequestsWith($this->key);

        $lock->assertHeld();

        self::assertSame([true, 1, $fence], [$lock->isHeld(), $lock->holdCount(), $lock->fence()]);
        self::assertGreaterThan(0, $lock->remaining());
        self::assertSame(0, $this->network()->requests());
    }
}
