<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Rules;

use DistLock\NotHeldException;
use PHPUnit\Framework\Assert;

/** What each method of a Lease must answer. */
final class LeaseModel
{
    public function __construct(private readonly Holds $holds)
    {
    }

    public function check(Call $call, mixed $outcome): void
    {
        $holders = $this->holds->on(...$call->keys);
        $own = current(array_filter($holders, fn (Hold $it) => $it->owner === $call->leaseOwner)) ?: null;
        if ($own && in_array($call->method, ['fence', 'takeOver'], true)) {
            $this->holds->checkFence($own, $outcome);
        } else {
            $others = array_filter($holders, fn (Hold $it) => $it !== $own);
            Assert::assertSame(match ($call->method) {
                'tryAcquire' => !$own && $this->grant($call, 'exclusive', $others),
                'tryAcquireShared' => !$own && $this->grant($call, 'shared', $others),
                'promote' => $own && ($own->kind === 'exclusive' || $this->grant($call, 'exclusive', $others, $own)),
                'demote' => $own && ($own->kind === 'shared' || $this->grant($call, 'shared', $others, $own)),
                'extend', 'isHeld', 'release', 'runOut' => $own !== null,
                'fence', 'takeOver' => NotHeldException::class,
            }, $outcome);
        }
        if ($own && in_array($call->method, ['release', 'runOut', 'takeOver'], true)) {
            $own->entries = [];
        }
    }

    /** @param array<Hold> $others */
    private function grant(Call $call, string $kind, array $others, ?Hold $replaced = null): bool
    {
        if (!Holds::admit($kind, $others)) {
            return false;
        }
        if ($replaced) {
            $replaced->entries = [];
        }
        $this->holds->add(new Hold($call->keys[0], $call->leaseOwner, $kind))->entries = [$kind];

        return true;
    }
}
