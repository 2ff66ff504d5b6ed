<?php

declare(strict_types=1);

namespace DistLock\Tests\Model;

use DistLock;
use DistLock\Tests\Contract\Leases;
use DistLock\Tests\Contract\Shares;
use DistLock\Tests\Model\Rules\Actor;
use DistLock\Tests\Model\Rules\Caller;
use DistLock\Tests\Model\Rules\Hold;
use DistLock\Tests\Model\Rules\Holds;
use DistLock\Tests\Model\Rules\LeaseModel;
use DistLock\Tests\Model\Rules\LockModel;

/** For a store's contract test: random calls by several owners, of the kinds that its other traits name. */
trait RandomCalls
{
    public static function seedsOfCalls(): iterable
    {
        return Run::seeds(in_array(Shares::class, class_uses(static::class), true) ? '1-4' : '1-2');
    }

    /** @dataProvider seedsOfCalls */
    public function testRandomCallsFollowTheModel(int $seed): void
    {
        // Nothing here may depend on time: no lease ends by itself, and no request is given up.
        ini_set('distlock.timeout', '10');
        Run::of($seed, fn (Run $run) => $this->makeCalls($run, count: 250, ttl: 600.0));
    }

    private function makeCalls(Run $run, int $count, float $ttl): void
    {
        $dsn = $this->store()->dsn();
        $keys = array_map(fn (int $number) => "$this->key-$number", range(1, $run->number(2, 3)));
        $has = fn (string $trait) => in_array($trait, class_uses($this), true);
        $caller = new Caller($run, $keys, $ttl, $has(Leases::class), $has(Shares::class));
        [$actors, $pids] = [[], []];
        foreach (range(1, Caller::PROCESSES) as $number) {
            $actors[$number] = $this->fork((new Actor($dsn, $ttl))->serve(...));
            $pids[$number] = $actors[$number]->pid;
        }
        $holds = new Holds();
        [$locks, $leases] = [new LockModel($holds), new LeaseModel($holds)];

        while ($count-- > 0) {
            $call = $caller->next($locks);
            $run->note((string) $call);
            $actors[$call->process]->send($call);
            $outcome = $actors[$call->process]->receive();
            $run->note('    ' . var_export($outcome, true));
            ($call->kind === 'lease' ? $leases : $locks)->check($call, $outcome);
            $seen = $call->keys ?: $keys;
            self::assertStoreHas($holds->on(...$seen), $pids, new DistLock($seen, dsn: $dsn));
        }

        $run->note('The processes exit.');
        array_map(fn ($actor) => $actor->finish(), $actors);
        $all = new DistLock($keys, dsn: $dsn);
        self::assertStoreHas(array_filter($holds->on(...$keys), fn (Hold $it) => !$it->process), $pids, $all);
        $all->forceRelease();
        self::assertStoreHas([], $pids, $all);
    }

    /**
     * @param array<Hold> $holds
     * @param array<int, int> $pids
     */
    private static function assertStoreHas(array $holds, array $pids, DistLock $lock): void
    {
        ['holders' => $holders, 'waiters' => $waiters] = $lock->inspect();
        $expected = array_map(
            fn (Hold $it) => "$it->key $it->kind " . count($it->entries) . 'x '
                . ($it->process ? $pids[$it->process] : $it->owner),
            $holds,
        );
        $actual = array_map(
            fn (array $it) => "$it[key] $it[mode] $it[count]x " . $it[$it['lease'] ? 'owner' : 'pid'],
            $holders,
        );
        sort($expected);
        sort($actual);
        self::assertSame(implode("\n", $expected), implode("\n", $actual), 'The model has ' . json_encode($expected));
        self::assertSame(0, $waiters, 'A waiter is left over');
    }
}
