<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use Closure;
use DistLock;
use DistLock\Lease;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\SharedStoreCase;
use DistLock\UnsupportedException;

/**
 * What every store promises. A subclass starts its backend, and adds the traits for what its
 * store can also do: OrderOfArrival, Leases and Shares.
 */
abstract class ContractCase extends SharedStoreCase
{
    use Exclusion;
    use Fencing;
    use Forking;
    use Inspection;
    use Interruption;
    use Keys;
    use Loss;
    use Outages;
    use Ownership;
    use Release;
    use Renewal;
    use SeveralKeys;
    use UncertainOutcomes;
    use Waiting;

    /** @return array<string, array{Closure(Backend): void}> */
    public static function dataLosses(): array
    {
        return [
            'flush' => [static fn (Backend $store) => $store->wipe()],
            'empty restart' => [static fn (Backend $store) => $store->restartEmpty()],
        ];
    }

    public function testEachKindOfLockIsEitherTestedOrRefused(): void
    {
        $dsn = $this->store()->dsn();
        $kinds = [
            [Leases::class, fn () => new Lease($this->key, 1.0, dsn: $dsn)],
            [Shares::class, fn () => DistLock::shared($this->key, dsn: $dsn)],
            [Shares::class, fn () => DistLock::semaphore($this->key, 2, dsn: $dsn)],
        ];
        foreach ($kinds as [$trait, $make]) {
            try {
                $make();
                self::assertContains($trait, class_uses($this), 'The store has a kind of lock that is not tested');
            } catch (UnsupportedException $refusal) {
                self::assertNotContains($trait, class_uses($this));
                self::assertSame([$this->key], $refusal->getKeys());
            }
        }
    }
}
