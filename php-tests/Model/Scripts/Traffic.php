<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Scripts;

use Closure;
use DistLock\Tests\Model\Run;

/** Makes up what clients send, in any order and any number of times, and what happens to them meanwhile. */
final class Traffic
{
    private const CENTURY = 100 * 365 * 86_400_000;
    private const LEASES = [50, 300, 999, 1000, 2500, 10_000, 10_000];
    private const STEPS = [
        'arrive' => 10, 'askAgain' => 8, 'confirm' => 8, 'release' => 9, 'withdraw' => 3, 'renew' => 4,
        'transfer' => 3, 'takeAll' => 2, 'repeat' => 4, 'resend' => 4, 'die' => 2, 'idle' => 2, 'expire' => 2,
    ];

    /** @var list<Claim> */
    private array $claims = [];
    /** @var list<Closure(): void> */
    private array $sent = [];
    /** @var list<string|int> */
    private readonly array $modes;

    public function __construct(
        private readonly Run $run,
        private readonly Referee $referee,
        private readonly Scripts $scripts,
    ) {
        $this->modes = $run->pick([['x', 'x', 'd'], ['x', 'd', 0, 0, 0], [1, 2, 3, 3, 4], ['x', 'd', 0, 0, 2, 3]]);
    }

    public function step(): void
    {
        // No two arrivals are at the same instant.
        $this->pass($this->run->number(1, 20));
        $this->{$this->run->weighted(self::STEPS)}();
    }

    public function releaseEverything(): void
    {
        array_map(fn (Claim $claim) => $this->referee->release([$claim], 'last', false), $this->claims);
    }

    private function arrive(): void
    {
        $run = $this->run;
        $life = $run->pick([null, 150, 900, 3000, 3000, 3000]);
        $claim = $this->claim($run->pick(['a', ...Referee::LOCKS]), $run->pick($this->modes), life: $life);
        if ($claim->listens) {
            $this->scripts->listen($claim, true);
        }
        $this->ask($claim);
    }

    private function askAgain(): void
    {
        $this->ask($this->run->oneIn(3) ? $this->recentClaim() : $this->pickFrom('queue'));
    }

    private function confirm(): void
    {
        $this->ask($this->pickFrom('holders', fn (Share $it) => $it->depth === 0));
    }

    private function ask(?Claim $claim): void
    {
        if ($claim) {
            $this->send('acquire', $claim, $claim->ticket);
        }
    }

    private function release(): void
    {
        $this->giveUp($this->pickFrom('holders'));
    }

    private function withdraw(): void
    {
        $this->giveUp($this->run->oneIn(2) ? $this->recentClaim() : $this->pickFrom('queue'));
    }

    private function giveUp(?Claim $claim): void
    {
        if ($claim) {
            $this->send('release', [$claim], $this->run->pick(['one', 'other']), $this->run->oneIn(3));
        }
    }

    private function renew(): void
    {
        $run = $this->run;
        if ($claim = $run->oneIn(3) ? $this->recentClaim() : $this->pickFrom('holders')) {
            // Another member of a quorum may have a clock that is ahead.
            $fence = $run->oneIn(4) ? $this->referee->fence + $run->number(-1000, 2_000_000) : null;
            $this->send('renew', $claim, $run->pick([0, ...self::LEASES]), $run->number(0, 3), $fence);
        }
    }

    private function transfer(): void
    {
        if ($claim = $this->pickFrom('holders', fn (Share $it) => in_array($it->claim->mode, ['d', 0], true))) {
            $mode = $this->run->pick($claim->mode === 'd' ? ['x', 'd', 0] : ['d', 0]);
            $this->send('transfer', $claim, $this->claim($claim->lock, $mode));
        }
    }

    private function takeAll(): void
    {
        $lease = $this->run->pick(self::LEASES);
        $claims = array_map(fn (string $lock) => $this->claim($lock, 'x', $lease), Referee::LOCKS);
        if ($this->run->oneIn(2)) {
            $this->clear();
        }
        $this->send('acquireAll', $claims);
        if ($this->run->oneIn(2)) {
            $this->referee->compare();
            $this->step();
            $this->referee->compare();
            $this->send('release', $claims, 'one', false);
        }
    }

    /** Without this, the locks would seldom be free together. */
    private function clear(): void
    {
        while ($claim = $this->pickFrom('queue') ?? $this->pickFrom('holders')) {
            $this->giveUp($claim);
        }
    }

    /** The reply to the last request was lost. */
    private function repeat(): void
    {
        $this->run->pick(array_slice($this->sent, -1))?->__invoke();
    }

    /** A copy of an older request arrives late. */
    private function resend(): void
    {
        $this->run->pick(array_slice($this->sent, -25))?->__invoke();
    }

    private function die(): void
    {
        if ($claim = $this->pickFrom('queue', fn (Place $it) => $it->claim->listens)) {
            $this->run->note("$claim->token dies");
            $claim->isDead = true;
            $this->scripts->listen($claim, false);
        }
    }

    private function idle(): void
    {
        $this->pass($this->run->number(50, 1200));
    }

    /** To just before or after the next expiry. */
    private function expire(): void
    {
        $next = min([...$this->referee->deadlines(), $this->referee->now + 10_000]);
        $this->pass(max(1, $next - $this->referee->now + $this->run->pick([-1, 1])));
    }

    private function pass(int $time): void
    {
        $this->referee->pass($time);
        $this->run->note('At ' . $this->referee->now - FrozenRedis::START . ' ms:');
    }

    private function send(string $request, mixed ...$arguments): void
    {
        ($this->sent[] = fn () => $this->referee->$request(...$arguments))();
    }

    private function claim(string $lock, string|int $mode, ?int $lease = null, ?int $life = null): Claim
    {
        $mayBeEndless = in_array($mode, ['d', 0], true) && $this->run->oneIn(10);
        $lease ??= $mayBeEndless ? self::CENTURY : $this->run->pick(self::LEASES);
        $listens = $life !== null && !$this->run->oneIn(5);
        // The order of the tokens is not that of arrival.
        $token = 't' . $this->run->number(10, 99) . '-' . count($this->claims);

        return $this->claims[] = new Claim($token, $lock, $mode, $lease, $life, $listens);
    }

    private function recentClaim(): ?Claim
    {
        return $this->run->pick(array_slice($this->claims, -8));
    }

    /** @param 'holders'|'queue' $list */
    private function pickFrom(string $list, ?Closure $isWanted = null): ?Claim
    {
        $all = array_merge(...array_column($this->referee->locks, $list));

        return $this->run->pick(array_filter($all, $isWanted))?->claim;
    }
}
