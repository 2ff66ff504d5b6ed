<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Scripts;

use PHPUnit\Framework\Assert;

/** Gives each request to the server and to the model, and compares them. */
final class Referee
{
    public const LOCKS = ['a', 'b'];

    public int $now = FrozenRedis::START;
    /** The latest fence, or a larger one that was written back. */
    public int $fence = 0;
    /** No key may outlast this. */
    public int $horizon = FrozenRedis::START;
    /** @var array<string, QueuedLock> */
    public readonly array $locks;

    /** @var array<string, array{list<Claim>, int}> each client's last release if it succeeded, and its receipt's end */
    private array $receipts = [];
    /** @var array<string, array<string, true>> the tokens that each client has released */
    private array $released = [];

    public function __construct(private readonly FrozenRedis $redis, private readonly Scripts $scripts)
    {
        $this->locks = array_combine(self::LOCKS, array_map(fn () => new QueuedLock(), self::LOCKS));
    }

    /** Never stops at the very millisecond of an expiry, which may count either way. */
    public function pass(int $time): void
    {
        $this->now += $time;
        while (in_array($this->now, $this->deadlines(), true)) {
            $this->now++;
        }
        $this->redis->setClock($this->now);
        array_map(fn (QueuedLock $lock) => $lock->passTo($this->now), $this->locks);
    }

    /** @return list<int> */
    public function deadlines(): array
    {
        return array_merge(...array_map(fn (string $name) => $this->locks[$name]->deadlines(), self::LOCKS));
    }

    public function acquire(Claim $claim, int $ticket): void
    {
        $lock = $this->locks[$claim->lock];
        [$hasLapsed, $hasPlace] = [isset($lock->lapsed[$claim->token]), isset($lock->queue[$claim->token])];
        if ($hasLapsed && $claim->life && !$ticket) {
            // It would get its old place or the last one, depending on whether the server has cleared up.
            return;
        }
        $this->allow($claim->lease, $claim->life ?? 0);
        $reply = $this->scripts->acquire($claim, $ticket);
        if (isset($lock->void[$claim->token])) {
            Assert::assertSame('ERR the claim was withdrawn', $reply);
        } elseif ($share = $lock->acquire($claim, $ticket)) {
            $this->checkGrant($share, $reply);
        } else {
            Assert::assertIsArray($reply, 'The model refuses');
            [$left, $given, $placeWasLost, $holder] = $reply;
            $firstEnd = min(array_column($lock->holders, 'deadline'));
            Assert::assertSame([$firstEnd, $firstEnd], [$this->now + $left, $lock->holders[$holder]->deadline]);
            Assert::assertSame($claim->ticket = $lock->queue[$claim->token]->ticket ?? 0, (int) $given);
            Assert::assertContains($placeWasLost, $hasLapsed ? [0, 1] : [(int) ($ticket && !$hasPlace)]);
        }
    }

    /** @param list<Claim> $claims */
    public function acquireAll(array $claims): void
    {
        $this->allow($claims[0]->lease);
        $reply = $this->scripts->acquireAll($claims);
        foreach ($claims as $index => $claim) {
            $lock = $this->locks[$claim->lock];
            $isOwn = isset($lock->holders[$claim->token]);
            $isBusy = !$isOwn && ($lock->holders || $lock->queue || isset($lock->void[$claim->token]));
            if (is_array($reply)) {
                Assert::assertFalse($isBusy, "The model refuses $claim->lock");
                $this->checkGrant($lock->acquire($claim, 0), $reply[$index]);
            } elseif ($reply === $index) {
                Assert::assertTrue($isBusy || (!$isOwn && $lock->lapsed), 'The model grants it');
            }
        }
        Assert::assertTrue(is_array($reply) || in_array($reply, array_keys($claims), true));
    }

    public function renew(Claim $claim, int $lease, int $depth, ?int $fence): void
    {
        $lock = $this->locks[$claim->lock];
        $share = $lock->holders[$claim->token] ?? null;
        if ($share?->depth === 0) {
            // A client renews only what it has confirmed.
            return;
        }
        $this->allow($lease);
        Assert::assertSame((int) ($share !== null), $this->scripts->renew($claim, $lease, $depth, $fence));
        if ($share) {
            $lock->prolong($share, $lease)->depth = $depth ?: $share->depth;
            $share->fence = max($share->fence, $fence);
            $this->fence = max($this->fence, (int) $fence);
        }
    }

    public function transfer(Claim $claim, Claim $heir): void
    {
        $lock = $this->locks[$claim->lock];
        if (($lock->holders[$claim->token] ?? null)?->depth !== 0) {
            $this->allow($heir->lease);
            Assert::assertSame((int) $lock->transfer($claim, $heir), $this->scripts->transfer($claim, $heir));
        }
    }

    /** @param list<Claim> $claims */
    public function release(array $claims, string $client, bool $isInDoubt): void
    {
        [$receipt, $receiptEnd] = $this->receipts[$client] ?? [null, 0];
        $isCopy = $receipt === $claims && $this->now < $receiptEnd;
        [$hasAll, $mayHaveAll] = [true, true];
        foreach ($claims as $claim) {
            $lock = $this->locks[$claim->lock];
            $has = isset($lock->holders[$claim->token]);
            if ($has || isset($lock->lapsed[$claim->token])) {
                $this->released[$client][$claim->token] = true;
            }
            [$hasAll, $mayHaveAll] = [$hasAll && $has, $mayHaveAll && isset($this->released[$client][$claim->token])];
            $lock->release($claim, $isInDoubt);
        }
        $this->allow(Scripts::RECEIPT_LIFE, $isInDoubt ? $claims[0]->lease : 0);
        $reply = count($claims) > 1
            ? $this->scripts->releaseAll($claims, $client)
            : $this->scripts->release($claims[0], $client, $isInDoubt);
        Assert::assertContains($reply, $hasAll || $isCopy ? [1] : [0, (int) $mayHaveAll]);
        $this->receipts[$client] = [$reply ? $claims : null, $this->now + Scripts::RECEIPT_LIFE];
    }

    /** After each request: who holds and waits, who was woken, and that every key will expire. */
    public function compare(): void
    {
        $woken = [];
        foreach ($this->locks as $name => $lock) {
            $this->compareLock($lock, ...$this->scripts->inspect($name));
            array_push($woken, ...array_map(fn (string $token) => "wake:$token $token", $lock->woken));
            $lock->woken = [];
        }
        Assert::assertEqualsCanonicalizing($woken, $this->scripts->wakeUps(), 'The model wakes ' . json_encode($woken));
        $isWrong = fn (int $left) => $left < 0 || $this->now + $left > $this->horizon;
        Assert::assertSame('[]', json_encode(array_filter($this->scripts->expiries(), $isWrong)), 'A wrong expiry');
    }

    private function compareLock(QueuedLock $lock, int $waiters, array $holders): void
    {
        $confirmed = array_filter($lock->holders, fn (Share $it) => $it->depth > 0);
        $describe = fn (Share $it) => "{$it->claim->token} {$it->claim->mode} $it->depth " . $it->deadline - $this->now;
        $expected = array_values(array_map($describe, $confirmed));
        $actual = array_map(fn (array $it) => "$it[0] $it[1] $it[2] $it[4]", $holders);
        Assert::assertEqualsCanonicalizing($expected, $actual, json_encode(['model' => $expected, 'Redis' => $actual]));
        Assert::assertSame(count($lock->queue) + count($lock->holders) - count($confirmed), $waiters, 'The waiters');
        foreach ($holders as [$token, $mode, , $fence]) {
            if ($mode !== 'x') {
                $this->checkGrant($lock->holders[$token], $fence);
            }
        }
    }

    /** A plain exclusive hold does not store its fence, so each copy of its request gets a new one. */
    private function checkGrant(Share $share, mixed $fence): void
    {
        Assert::assertIsNumeric($fence, 'The model grants it');
        if ($share->fence === null || $share->claim->mode === 'x') {
            Assert::assertGreaterThan($this->fence, (int) $fence, 'The fence did not rise');
            $this->fence = $share->fence = (int) $fence;
        }
        Assert::assertSame($share->fence, (int) $fence, 'The fence changed');
    }

    private function allow(int ...$lives): void
    {
        $this->horizon = max($this->horizon, $this->now + max($lives));
    }
}
