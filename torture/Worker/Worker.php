<?php

declare(strict_types=1);

namespace DistLock\Torture\Worker;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Torture\Dice;
use DistLock\Torture\History\Journal;
use DistLock\Torture\History\Kind;
use DistLock\Torture\History\Outcome;
use DistLock\Torture\History\Section;

/** A process that takes locks and records its sections. It tells the Crew of each stage by a line. */
final class Worker
{
    private readonly Journal $journal;
    private readonly Work $work;

    public function __construct(
        private readonly string $name,
        private readonly Assignment $assignment,
        private readonly string $directory,
        private readonly Dice $dice,
    ) {
        $this->journal = new Journal($directory, $name);
        $this->work = new Work($this->journal, $directory);
    }

    public function run(): void
    {
        self::report('started');
        while (!Work::isOver($this->directory)) {
            $this->takeTurn();
        }
        self::report('idle');
        $this->succeedOnceInEachKind();
        self::report('recovered');
    }

    /** Waits for the word to go on. */
    private static function report(string $stage): void
    {
        echo "$stage\n";
        fgets(STDIN);
    }

    private function succeedOnceInEachKind(): void
    {
        foreach ($this->assignment->kinds as $kind) {
            while (!$this->attempt($kind, $this->assignment->lease, 0.0)) {
                continue;
            }
        }
    }

    private function takeTurn(): void
    {
        $lease = $this->assignment->lease;
        $kind = $this->dice->pick($this->assignment->kinds);
        match ($this->assignment->role) {
            Role::Quick => $this->attempt($kind, $this->dice->chance(0.1) ? 0.002 : 0.0, 0.0),
            Role::Patient => $this->attempt(
                $kind,
                $lease * $this->dice->pick([0.02, 0.1, 0.5, 2.0]),
                $this->dice->between(0.0, 0.001),
            ),
            Role::Slow => $this->attempt($kind, $lease, 4 * $lease),
            Role::Rival => $this->attempt($kind, $lease, 0.01),
        };
    }

    private function attempt(Kind $kind, float $wait, float $duration): bool
    {
        $keys = [$this->dice->pick($this->assignment->keys)];
        if ($kind === Kind::SeveralKeys) {
            // A list needs a second key, even where the worker has only one.
            array_push($keys, $this->dice->pick($this->assignment->keys), Crew::companionOf($keys[0]));
        }
        $section = new Section($this->name, $kind, Clock::now());
        $body = fn (Hold $hold) => $this->work->perform($section, $keys, $hold, $duration);
        try {
            $succeeded = $this->assignment->locker->run($kind, $keys, $wait, $body);
        } catch (StoreException) {
            $succeeded = false;
            // An open circuit breaker would make this a busy loop.
            Clock::sleep(0.01);
        }
        if ($section->fences !== []) {
            $section->outcome = $succeeded ? Outcome::Success : Outcome::Failure;
            $section->steps = array_slice($section->steps, -Work::RECORDED_STEPS);
            $this->journal->write($section);
        }

        return $succeeded;
    }
}
