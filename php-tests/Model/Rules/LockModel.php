<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Rules;

use DistLock\DeadlockException;
use DistLock\LockLostException;
use DistLock\NotHeldException;
use DistLock\TimeoutException;
use PHPUnit\Framework\Assert;

/** What each method of a DistLock must answer. Only a loss that its owner may not know of leaves a choice. */
final class LockModel
{
    /** @var array<string, list<list<Hold>>> each owner's open sections, innermost last */
    private array $sections = [];

    public function __construct(private readonly Holds $holds)
    {
    }

    public function isInSection(Call $call): bool
    {
        return !empty($this->sections[$call->owner()]);
    }

    public function check(Call $call, mixed $outcome): void
    {
        match ($call->method) {
            'acquire' => $this->acquire($call, $outcome, success: null),
            'tryAcquire' => $this->acquire($call, $outcome, success: true, busy: [false]),
            'synchronized' => $this->acquire($call, $outcome, success: 'entered'),
            'trySynchronized' => $this->acquire($call, $outcome, success: 'entered', busy: [null]),
            'release' => $this->release($call, $outcome),
            'endSection' => $this->leave(array_pop($this->sections[$call->owner()]), 'section', 'left', $outcome),
            'isHeld', 'holdCount', 'assertHeld', 'extend', 'fence' => $this->read($call, $outcome),
            'forceRelease' => $this->force($call, $outcome),
            'reset' => $this->reset($call),
            'destroyFiber' => $this->destroyFiber($call),
        };
    }

    /** @param list<mixed>|null $busy what stands for the exceptions that say so */
    private function acquire(Call $call, mixed $outcome, mixed $success, ?array $busy = null): void
    {
        $reentered = [];
        foreach (array_unique($call->keys) as $key) {
            $reentered[$key] = $call->kind === 'permit' ? null : $this->own($call, $key)[0] ?? null;
        }
        if (self::anyGone(array_filter($reentered))) {
            self::expectLoss(array_filter($reentered), $outcome);

            return;
        }
        $wanted = array_keys($reentered, null, true);
        $allowed = [];
        foreach ($this->obstacles($call, $wanted) as $obstacle) {
            array_push($allowed, ...($obstacle ? $busy ?? [$obstacle] : [$success]));
        }
        self::expect($allowed, $outcome);
        if ($outcome !== $success) {
            return;
        }
        foreach ($reentered as $key => &$hold) {
            $hold ??= $this->holds->add(new Hold($key, $call->owner(), $call->kind, $call->permits, $call->process));
            $hold->entries[] = $success === 'entered' ? 'section' : $call->kind;
        }
        if ($success === 'entered') {
            $this->sections[$call->owner()][] = array_values($reentered);
        }
    }

    /**
     * @param list<string> $keys
     * @return list<class-string|null> the exceptions that may keep the caller out, or null for none
     */
    private function obstacles(Call $call, array $keys): array
    {
        $mode = $call->permits ?? $call->kind;
        $obstacles = [null];
        $mayBeMisled = false;
        foreach ($keys as $key) {
            $nearby = $this->holds->where(
                fn (Hold $it) => $it->key === $key && $it->process === $call->process && !$it->isKnownGone,
            );
            if (!Holds::admit($mode, array_filter($nearby, fn (Hold $it) => !$it->isGone))) {
                return [DeadlockException::class];
            }
            if (!Holds::admit($mode, $this->holds->on($key))) {
                $obstacles = [TimeoutException::class];
            }
            $mayBeMisled = $mayBeMisled || self::anyGone($nearby);
        }

        return $mayBeMisled ? [...$obstacles, DeadlockException::class] : $obstacles;
    }

    private function release(Call $call, mixed $outcome): void
    {
        $wasAcquired = fn (Hold $it) => in_array($call->kind, $it->entries, true);
        $acquired = fn (string $key) => current(array_filter($this->own($call, $key), $wasAcquired));
        $holds = array_map($acquired, array_unique($call->keys));
        if (in_array(false, $holds, true)) {
            self::expect([NotHeldException::class], $outcome);
        } else {
            $this->leave($holds, $call->kind, null, $outcome);
        }
    }

    /** @param array<Hold> $holds */
    private function leave(array $holds, string $entry, mixed $success, mixed $outcome): void
    {
        self::anyGone($holds) ? self::expectLoss($holds, $outcome) : self::expect([$success], $outcome);
        foreach ($holds as $hold) {
            array_splice($hold->entries, (int) array_search($entry, $hold->entries, true), 1);
        }
    }

    private function read(Call $call, mixed $outcome): void
    {
        [$holds, $count] = [[], PHP_INT_MAX];
        foreach ($call->method === 'fence' ? $call->arguments : array_unique($call->keys) as $key) {
            $own = array_slice($this->own($call, $key), 0, $call->kind === 'permit' ? null : 1);
            $count = min($count, array_sum(array_map(fn (Hold $it) => count($it->entries), $own)));
            array_push($holds, ...$own);
        }
        [$ifLost, $ifNone, $ifHeld] = match ($call->method) {
            'isHeld' => [false, false, true],
            'holdCount' => [0, 0, $count],
            'assertHeld', 'extend' => [LockLostException::class, NotHeldException::class, null],
            'fence' => [LockLostException::class, NotHeldException::class, is_int($outcome) ? $outcome : 'a fence'],
        };
        $mustKnow = array_filter($holds, fn (Hold $it) => $it->isKnownGone)
            || ($call->method === 'extend' && $count > 0 && self::anyGone($holds));
        self::expect([
            ...(self::anyGone($holds) ? [$ifLost] : []),
            ...($mustKnow ? [] : [$count > 0 ? $ifHeld : $ifNone]),
        ], $outcome);

        if ($outcome === LockLostException::class) {
            self::expectLoss($holds, $outcome);
        } elseif ($call->method === 'fence' && $count > 0) {
            $this->holds->checkFence($holds[0], $outcome);
        }
    }

    private function force(Call $call, mixed $outcome): void
    {
        $holds = $this->holds->on(...$call->keys);
        self::expect([$holds !== []], $outcome);
        foreach ($holds as $hold) {
            $hold->isGone = true;
            $hold->isKnownGone = $hold->process === $call->process;
        }
    }

    private function reset(Call $call): void
    {
        foreach ($this->holds->where(fn (Hold $it) => $it->process === $call->process) as $hold) {
            [$hold->entries, $hold->isGone] = [[], true];
        }
    }

    private function destroyFiber(Call $call): void
    {
        unset($this->sections[$call->owner()]);
        foreach ($this->holds->where(fn (Hold $it) => $it->owner === $call->owner()) as $hold) {
            $hold->entries = [];
        }
    }

    /** @return list<Hold> the caller's holds of this kind, latest first; a reader also counts its exclusive one */
    private function own(Call $call, string $key): array
    {
        $of = fn (string $kind) => $this->holds->where(
            fn (Hold $it) => $it->owner === $call->owner() && $it->key === $key && $it->kind === $kind,
        );

        return [...$of($call->kind), ...($call->kind === 'shared' ? $of('exclusive') : [])];
    }

    /** @param array<Hold> $holds */
    private static function anyGone(array $holds): bool
    {
        return in_array(true, array_column($holds, 'isGone'), true);
    }

    /** @param array<Hold> $holds */
    private static function expectLoss(array $holds, mixed $outcome): void
    {
        self::expect([LockLostException::class], $outcome);
        $gone = array_filter($holds, fn (Hold $it) => $it->isGone);
        // Of several, the exception does not tell which one was noticed.
        if (count($gone) === 1) {
            current($gone)->isKnownGone = true;
        }
    }

    private static function expect(array $allowed, mixed $outcome): void
    {
        Assert::assertContains($outcome, $allowed, 'The model allows ' . json_encode($allowed));
    }
}
