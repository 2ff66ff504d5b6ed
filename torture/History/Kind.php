<?php

declare(strict_types=1);

namespace DistLock\Torture\History;

/** A way to take a lock. */
enum Kind: string
{
    case Exclusive = 'exclusive';
    case Reentered = 're-entered';
    case SeveralKeys = 'several keys';
    case Unconfirmed = 'confirm: false';
    case Fixed = 'renew: false';
    case Manual = 'acquire()';
    case Shared = 'shared';
    case Semaphore = 'semaphore';
    case Lease = 'Lease';
    case TakenOver = 'Lease taken over';

    public const SHARES = [self::Shared, self::Semaphore];
    public const LEASES = [self::Lease, self::TakenOver];

    /**
     * @param list<self> $unsupported
     * @return list<self>
     */
    public static function except(array $unsupported): array
    {
        $isSupported = static fn (self $kind): bool => !in_array($kind, $unsupported, true);

        return array_values(array_filter(self::cases(), $isSupported));
    }

    public function mode(): Mode
    {
        return match ($this) {
            self::Shared => Mode::Shared,
            self::Semaphore => Mode::Permit,
            default => Mode::Exclusive,
        };
    }

    public function isInterruptible(): bool
    {
        return $this !== self::Manual && $this !== self::Lease;
    }
}
