<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Rules;

use DistLock\Tests\Model\Run;

/** Makes up calls. */
final class Caller
{
    public const PROCESSES = 2;
    private const FIBERS = 2;
    /** Long enough to take a place in the queue, which must then be given up. */
    private const SHORT_WAIT = 0.002;

    private const LOCK_METHODS = [
        'acquire' => 8, 'tryAcquire' => 5, 'synchronized' => 3, 'trySynchronized' => 2, 'release' => 14,
        'fence' => 8, 'isHeld' => 2, 'holdCount' => 3, 'assertHeld' => 1, 'extend' => 2, 'forceRelease' => 2,
    ];
    private const LEASE_METHODS = [
        'tryAcquire' => 5, 'release' => 5, 'fence' => 4, 'extend' => 2, 'isHeld' => 1, 'takeOver' => 2, 'promote' => 2,
    ];
    private const SHARED_LEASE_METHODS = ['tryAcquireShared' => 7, 'demote' => 2, 'runOut' => 1];

    /** @var list<Call> */
    private array $recent = [];
    /** @var array<string, int> */
    private readonly array $kinds;

    /** @param list<string> $keys */
    public function __construct(
        private readonly Run $run,
        private readonly array $keys,
        private readonly float $ttl,
        bool $hasLeases,
        private readonly bool $hasShares,
    ) {
        $kinds = ['exclusive', ...($hasLeases ? ['lease'] : []), ...($hasShares ? ['shared', 'permit'] : [])];
        // The kinds take turns to prevail: in an even mix, several readers or permits would seldom meet.
        $this->kinds = [$kinds[$run->seed % count($kinds)] => 3 * count($kinds)] + array_fill_keys($kinds, 1);
    }

    public function next(LockModel $model): Call
    {
        $run = $this->run;
        $like = $run->oneIn(3) ? null : $run->pick($this->recent);
        $like ??= $this->newcomer();
        $ending = new Call($like->process, $like->fiber, 'endSection');
        if ($model->isInSection($ending) && $run->oneIn(4)) {
            return $ending;
        }
        if ($run->oneIn(25)) {
            return new Call($like->process, $like->fiber, $run->pick(['reset', 'destroyFiber', 'destroyFiber']));
        }
        $method = $run->weighted(match ($like->kind) {
            'lease' => self::LEASE_METHODS + ($this->hasShares ? self::SHARED_LEASE_METHODS : []),
            default => self::LOCK_METHODS,
        });
        $arguments = match ($method) {
            'acquire', 'tryAcquire', 'tryAcquireShared' => $run->oneIn(4) ? [self::SHORT_WAIT] : [],
            'extend' => [$run->pick([0.9, 1.0]) * $this->ttl],
            'fence' => $like->kind === 'lease' ? [] : [$run->pick($like->keys)],
            default => [],
        };

        return new Call(...['method' => $method, 'arguments' => $arguments] + get_object_vars($like));
    }

    /** An owner and an object, which the next few calls are likely to come back to. */
    private function newcomer(): Call
    {
        $run = $this->run;
        $kind = $run->weighted($this->kinds);
        $size = $kind === 'exclusive' ? $run->pick([1, 1, 2, 3]) : 1;
        $call = new Call(
            process: $run->number(1, self::PROCESSES),
            fiber: $run->number(1, self::FIBERS),
            method: '',
            kind: $kind,
            keys: array_map(fn () => $run->pick($this->keys), range(1, $size)),
            permits: $kind === 'permit' ? $run->pick([1, 2, 2, 3, 5]) : null,
            leaseOwner: $kind === 'lease' ? $run->pick(['job', 'other job']) : null,
        );
        $this->recent = array_slice([...$this->recent, $call], -4);

        return $call;
    }
}
