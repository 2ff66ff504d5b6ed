<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use Illuminate\Cache\Lock;

/** Takes the old store's lock and then distlock's, so that it excludes the code on either side of a deploy. */
final class DualLock extends Lock
{
    /** Both have the same owner. */
    public function __construct(private readonly Lock $old, private readonly CacheLock $new)
    {
        parent::__construct($new->name, $new->seconds, $new->owner());
    }

    public function acquire(): bool
    {
        if (!$this->old->acquire()) {
            return false;
        }
        $isAcquired = false;
        try {
            return $isAcquired = $this->new->acquire();
        } finally {
            if (!$isAcquired) {
                $this->old->release();
            }
        }
    }

    /** True if either was held: a hold from the other side of the deploy has only one of them. */
    public function release(): bool
    {
        try {
            $wasNewHeld = $this->new->release();
        } finally {
            $wasOldHeld = $this->old->release();
        }

        return $wasNewHeld || $wasOldHeld;
    }

    public function forceRelease(): void
    {
        try {
            $this->new->forceRelease();
        } finally {
            $this->old->forceRelease();
        }
    }

    /** @param int|null $seconds */
    public function refresh($seconds = null): bool
    {
        // @mago-expect analysis:non-existent-method (Laravel's locks have it from version 12)
        return (bool) $this->old->refresh($seconds) && $this->new->refresh($seconds);
    }

    protected function getCurrentOwner(): ?string
    {
        $ownerOf = static fn (Lock $lock): ?string => $lock->getCurrentOwner();

        return $ownerOf($this->old) ?: $ownerOf($this->new);
    }
}
