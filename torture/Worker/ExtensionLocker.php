<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

use Closure;
use DistLock;
use DistLock\Lease;
use DistLock\LockLostException;
use DistLock\NotHeldException;
use DistLock\TimeoutException;
use DistLock\Torture\History\Kind;
use DistLock\Torture\History\Mode;
use LogicException;

final class ExtensionLocker implements Locker
{
    public function __construct(private readonly string $dsn, private readonly float $lease)
    {
    }

    public function run(Kind $kind, array $keys, float $wait, Closure $section): bool
    {
        $lock = $this->lock($kind, $keys, $wait);
        $body = static fn () => $section(new Hold($lock->fence(...), $lock->isHeld(...)));
        try {
            if (in_array($kind, Kind::LEASES, true)) {
                $lease = new Lease($keys[0], $this->lease, dsn: $this->dsn);

                return $lease->tryAcquire($wait)
                    && ($kind === Kind::Lease ? self::underLease($lease, $section) : self::takeOver($lease, $body));
            }
            match ($kind) {
                Kind::Manual => self::byHand($lock, $body),
                Kind::Reentered => $lock->synchronized(static fn () => self::afterReentry($lock, $body)),
                default => $lock->synchronized($body),
            };

            return true;
        } catch (TimeoutException | LockLostException) {
            return false;
        }
    }

    /** @param non-empty-list<string> $keys */
    private function lock(Kind $kind, array $keys, float $wait): DistLock
    {
        return match ($kind) {
            Kind::Shared => DistLock::shared($keys[0], $this->lease, $wait, $this->dsn),
            Kind::Semaphore => DistLock::semaphore($keys[0], Mode::PERMITS, $this->lease, $wait, $this->dsn),
            default => new DistLock(
                $keys,
                $this->lease,
                $wait,
                $this->dsn,
                renew: $kind !== Kind::Fixed,
                confirm: $kind !== Kind::Unconfirmed,
            ),
        };
    }

    /** @param Closure(): void $body */
    private static function byHand(DistLock $lock, Closure $body): void
    {
        $lock->acquire();
        try {
            $body();
        } finally {
            $lock->release();
        }
    }

    /** @param Closure(): void $body runs after the inner exit, which must not have freed the key */
    private static function afterReentry(DistLock $lock, Closure $body): void
    {
        if ($lock->fence() !== $lock->synchronized(static fn (): int => $lock->fence())) {
            throw new LogicException('Re-entry changed the fence');
        }
        $body();
    }

    /** @param Closure(Hold): void $section */
    private static function underLease(Lease $lease, Closure $section): bool
    {
        try {
            $section(new Hold(static fn (string $_key): int => $lease->fence(), $lease->isHeld(...)));
        } catch (NotHeldException) {
            return false;
        }

        return $lease->release();
    }

    /** @param Closure(): void $body */
    private static function takeOver(Lease $lease, Closure $body): bool
    {
        try {
            $lease->synchronized($body);

            return true;
        } catch (NotHeldException) {
            return false;
        }
    }
}
