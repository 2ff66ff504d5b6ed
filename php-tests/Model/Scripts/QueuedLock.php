<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Scripts;

use DistLock\Tests\Model\Modes;

/** The model of one lock and its queue. Unlike the server, it forgets each thing at the moment that it expires. */
final class QueuedLock
{
    /** How long a hand-off waits to be confirmed, and the longest pause between a waiter's requests. */
    private const SECOND = 1000;

    /** @var array<string, Share> */
    public array $holders = [];
    /** @var array<string, Place> in order */
    public array $queue = [];
    /** @var array<string, int> until when each withdrawn token is refused */
    public array $void = [];
    /** @var array<string, true> tokens whose expired share or place the server may still have */
    public array $lapsed = [];
    /** @var list<string> tokens, until someone takes them */
    public array $woken = [];

    private int $now = FrozenRedis::START;

    /** @return list<int> */
    public function deadlines(): array
    {
        return [...array_column([...$this->holders, ...$this->queue], 'deadline'), ...array_values($this->void)];
    }

    public function passTo(int $now): void
    {
        $this->now = $now;
        $this->void = array_filter($this->void, fn (int $deadline) => $deadline > $now);
        foreach ([...$this->holders, ...$this->queue] as $token => $it) {
            if ($it->deadline <= $now) {
                unset($this->holders[$token], $this->queue[$token]);
                if ($it instanceof Place || $it->claim->kind() !== 'exclusive') {
                    $this->lapsed[$token] = true;
                }
            }
        }
    }

    public function acquire(Claim $claim, int $ticket): ?Share
    {
        $own = $this->holders[$claim->token] ?? null;
        if ($own?->depth) {
            return $this->prolong($own, $claim->lease);
        }
        if (!$own) {
            $this->enqueue($claim, $ticket);
            if (!$this->serveThoseAheadOf($claim) || !$this->admits($claim)) {
                return null;
            }
        }

        return $this->grant($claim);
    }

    /** Never shortens it, since the request may be a late copy. */
    public function prolong(Share $share, int $lease): Share
    {
        $share->deadline = max($share->deadline, $this->now + $lease);

        return $share;
    }

    public function transfer(Claim $claim, Claim $heir): bool
    {
        if (isset($this->holders[$heir->token])) {
            $this->prolong($this->holders[$heir->token], $heir->lease);

            return true;
        }
        $old = $this->holders[$claim->token] ?? null;
        if (!$old || isset($this->void[$heir->token]) || ($heir->kind() === 'exclusive' && count($this->holders) > 1)) {
            return false;
        }
        unset($this->holders[$claim->token]);
        $this->grant($heir)->fence = $heir->kind() === $claim->kind() ? $old->fence : null;

        return true;
    }

    public function release(Claim $claim, bool $isInDoubt): void
    {
        unset($this->holders[$claim->token], $this->queue[$claim->token], $this->lapsed[$claim->token]);
        if ($isInDoubt) {
            $this->void[$claim->token] = $this->now + $claim->lease;
        }
        $this->serveThoseAheadOf(null);
    }

    private function enqueue(Claim $claim, int $ticket): void
    {
        if ($claim->life !== null) {
            $ticket = $ticket ?: $this->queue[$claim->token]->ticket ?? $this->now * 1000;
            $this->queue[$claim->token] = new Place($claim, $ticket, $this->now + $claim->life);
            uasort($this->queue, fn (Place $one, Place $other) => $one->ticket <=> $other->ticket);
            unset($this->lapsed[$claim->token]);
        }
    }

    private function admits(Claim $claim): bool
    {
        $kinds = array_map(fn (Share $it) => $it->claim->kind(), array_values($this->holders));

        return Modes::agree([$claim->kind(), ...$kinds]);
    }

    private function grant(Claim $claim): Share
    {
        unset($this->queue[$claim->token], $this->lapsed[$claim->token]);
        $share = $this->holders[$claim->token] = new Share($claim, $this->now + $claim->lease);
        $this->serveThoseAheadOf(null);

        // The first waiter is told of a lease that could end before it asks again.
        foreach ($this->queue as $token => $place) {
            $pause = min(self::SECOND, ($place->deadline - $this->now) / 3);
            if ($claim->lease >= $pause || $this->wake($place->claim)) {
                break;
            }
            unset($this->queue[$token]);
        }

        return $share;
    }

    /** Hands the lock to each waiter in turn while they fit. A dead one keeps nobody out. True if all were served. */
    private function serveThoseAheadOf(?Claim $caller): bool
    {
        foreach ($this->queue as $token => $place) {
            $waiter = $place->claim;
            if ($waiter === $caller) {
                break;
            }
            if (!$this->admits($waiter) && !($waiter->isDead && $caller && $this->admits($caller))) {
                return false;
            }
            if ($this->wake($waiter)) {
                $this->holders[$token] = new Share($waiter, min($place->deadline, $this->now + self::SECOND), depth: 0);
            }
            unset($this->queue[$token]);
        }

        return true;
    }

    private function wake(Claim $waiter): bool
    {
        if ($waiter->listens && !$waiter->isDead) {
            $this->woken[] = $waiter->token;
        }

        return !$waiter->isDead;
    }
}
