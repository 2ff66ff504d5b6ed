<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

use DistLock\Torture\Fault\Fault;
use DistLock\Torture\History\Footprint;
use DistLock\Torture\History\Kind;
use DistLock\Torture\Plan;
use DistLock\Torture\Store\Deployment;

/** The workers. Half of them reach the store over links that fail, and so can be cut off from the rest. */
final class Crew
{
    private const QUICK_KEYS = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i', 'j', 'k', 'l'];
    private const SLOW_KEYS = ['y', 'z'];

    /** @var list<Post> */
    private array $posts = [];

    public function __construct(Deployment $store, Plan $plan, private readonly string $directory)
    {
        [$direct, $faulty] = [$store->locker($store->backend->dsn()), $store->locker($store->backend->faultyDsn())];
        [$kinds, $lease] = [$store->kinds(), $store->lease];
        $assignments = [];
        for ($number = 0; $number < $plan->workers; $number++) {
            $locker = $number % 2 === 0 ? $faulty : $direct;
            $role = $number % 3 === 0 ? Role::Patient : Role::Quick;
            $assignments[] = new Assignment($role, self::QUICK_KEYS, $kinds, $locker, $lease, $number >= 2);
        }
        foreach (self::SLOW_KEYS as $number => $key) {
            $assignments[] = new Assignment(Role::Rival, [$key], [Kind::Exclusive], $direct, $lease, false);
            $assignments[] = new Assignment(Role::Slow, [$key], $kinds, $faulty, $lease, $number > 0);
        }
        foreach ($assignments as $number => $assignment) {
            $this->posts[] = new Post($assignment->role->value . $number, $assignment, $directory, $plan->seed);
        }
    }

    /** @return list<string> */
    public static function keys(): array
    {
        $keys = [...self::QUICK_KEYS, ...self::SLOW_KEYS];

        return [...$keys, ...array_map(self::companionOf(...), $keys)];
    }

    /** A key that is only ever taken in a list with $key. */
    public static function companionOf(string $key): string
    {
        return "$key-companion";
    }

    /** @return list<Fault> */
    public function faults(): array
    {
        return [
            Fault::onOneOf(
                'kill a worker',
                fn (): array => $this->those(areMortal: true),
                static fn (Post $post) => $post->kill(),
                static fn (Post $post) => $post->fill(),
            ),
            Fault::onOneOf(
                'freeze a worker',
                fn (): array => $this->posts,
                static fn (Post $post) => $post->process->freeze(),
                static fn (Post $post) => $post->process->resume(),
            ),
        ];
    }

    /** Kills the mortal workers with whatever they hold, and tells the others to finish their sections. */
    public function stop(): void
    {
        array_map(static fn (Post $post) => $post->kill(), $this->those(areMortal: true));
        Work::end($this->directory);
    }

    public function awaitIdleness(): void
    {
        array_map(static fn (Post $post) => $post->await('idle'), $this->those(areMortal: false));
    }

    /** Has each survivor take every kind of lock once more. */
    public function awaitRecovery(): void
    {
        array_map(static fn (Post $post) => $post->proceed(), $this->those(areMortal: false));
        array_map(static fn (Post $post) => $post->await('recovered'), $this->those(areMortal: false));
    }

    /** @return array<string, Footprint> */
    public function footprints(): array
    {
        $footprints = [];
        foreach ($this->those(areMortal: false) as $post) {
            $footprints[$post->name] = $post->growth();
        }

        return $footprints;
    }

    /** @return list<string> */
    public function breakdowns(): array
    {
        return array_merge(...array_map(static fn (Post $post): array => $post->breakdowns, $this->posts));
    }

    public function dismiss(): void
    {
        array_map(static fn (Post $post) => $post->process->kill(), $this->posts);
    }

    /** @return list<Post> */
    private function those(bool $areMortal): array
    {
        $matches = static fn (Post $post): bool => $post->assignment->isMortal === $areMortal;

        return array_values(array_filter($this->posts, $matches));
    }
}
