<?php

declare(strict_types=1);

namespace DistLock\Tests\Torture;

use DistLock\Support\TempDir;
use DistLock\Torture\Check\Checker;
use DistLock\Torture\Check\Interruption;
use DistLock\Torture\Check\Rule;
use DistLock\Torture\History\Aftermath;
use DistLock\Torture\History\FencedCounter;
use DistLock\Torture\History\Footprint;
use DistLock\Torture\History\Journal;
use DistLock\Torture\History\Kind;
use DistLock\Torture\History\Outcome;
use DistLock\Torture\History\Section;
use PHPUnit\Framework\TestCase;

/** Each rule, on made-up histories that just break it and that just keep it. */
final class CheckerTest extends TestCase
{
    public static function histories(): iterable
    {
        $s = self::section(...);
        [$shared, $permit] = [Kind::Shared, Kind::Semaphore];
        [$failure, $killed] = [Outcome::Failure, Outcome::Killed];

        yield 'one after the other' => [[], $s(1, 2), $s(2, 3)];
        yield 'writers overlap' => [[Rule::Overlap], $s(1, 2.000001), $s(2, 3)];
        yield 'they are recorded out of order' => [[Rule::Overlap], $s(2, 3), $s(1, 4)];
        yield 'one spans two' => [[Rule::Overlap, Rule::Overlap], $s(1, 9), $s(2, 3), $s(4, 5)];
        yield 'different keys' => [[], $s(1, 4), $s(2, 3, fences: ['b' => 1])];
        yield "a list's second key" => [[Rule::Overlap], $s(1, 4, fences: ['b' => 1, 'a' => 1]), $s(2, 3)];
        yield 'readers overlap' => [[], $s(1, 4, $shared), $s(2, 4, $shared), $s(3, 4, $shared)];
        yield 'a writer joins a reader' => [[Rule::Overlap], $s(1, 4, $shared), $s(2, 3)];
        yield 'a reader joins a Lease' => [[Rule::Overlap], $s(1, 4, Kind::Lease), $s(2, 3, $shared)];
        yield 'a permit joins a reader' => [[Rule::Overlap], $s(1, 4, $shared), $s(2, 3, $permit)];
        yield 'two permits at a time' => [[], $s(1, 9, $permit), $s(2, 3, $permit), $s(3, 4, $permit)];
        yield 'three permits' => [[Rule::Permits], $s(1, 9, $permit), $s(2, 4, $permit), $s(3, 4, $permit)];

        yield 'a frozen holder is told of its loss' => [[], $s(1, 9, outcome: $failure, lastHeld: 1.5), $s(2, 3)];
        yield 'isHeld() lies' => [[Rule::StaleHold], $s(1, 9, outcome: $failure, lastHeld: 2.5), $s(2, 3)];
        yield 'a killed holder' => [[], $s(1, 0, outcome: $killed), $s(2, 3)];
        yield 'an intruder that is killed' => [[Rule::StaleHold], $s(1, 3), $s(2, 0, outcome: $killed)];

        $lost = static fn (array $steps, Kind $kind = Kind::Exclusive) => $s(1, 0, $kind, $failure, steps: $steps);
        $tooMany = Interruption::TOLERATED_STEPS + 1;
        yield 'stopped in time' => [[], $lost(self::steps(1.5, $tooMany)), $s(2, 3)];
        yield 'ran on' => [[Rule::RanOn], $lost(self::steps(2.001, $tooMany)), $s(2, 3)];
        yield 'starved, then stopped at once' => [[], $lost([...self::steps(1.5, $tooMany), 8.0]), $s(2, 3)];
        yield 'a reader ran beside a reader' => [[], $lost(self::steps(3, $tooMany), $shared), $s(2, 3, $shared)];
        yield 'a reader ran on beside a writer' => [
            [Rule::RanOn],
            $lost(self::steps(5, $tooMany), $shared),
            $s(2, 3, $shared),
            $s(4, 5),
        ];

        $fenced = static fn (float $start, int $fence, mixed ...$rest)
            => $s($start, $start + 0.5, ...['fences' => ['a' => $fence]] + $rest);
        yield 'a fence falls' => [[Rule::FenceOrder], $fenced(1, 7), $fenced(2, 6)];
        yield 'a fence repeats' => [[Rule::FenceOrder], $fenced(1, 7), $fenced(2, 7)];
        yield 'it falls after a kill' => [[Rule::FenceOrder], $fenced(1, 7, outcome: $killed), $fenced(2, 6)];
        yield 'it falls for an early asker' => [[Rule::FenceOrder], $fenced(1, 7), $fenced(2, 6, asked: 0.0)];
        yield 'readers swap places' => [[], $fenced(1, 7, kind: $shared), $fenced(2, 6, kind: $shared, asked: 0)];
        yield 'a later reader has less' => [
            [Rule::FenceOrder],
            $fenced(1, 7, kind: $shared),
            $fenced(2, 6, kind: $shared),
        ];
        yield 'a writer has less than any reader' => [
            [Rule::FenceOrder],
            $fenced(1, 7, kind: $shared),
            $fenced(2, 5, kind: $shared, asked: 0.0),
            $fenced(3, 6),
        ];
        yield 'a success is refused' => [[Rule::RefusedSuccess], $s(1, 2, wasRefused: true)];
        yield 'a failure is refused' => [[], $s(1, 2, outcome: $failure, wasRefused: true)];
    }

    /** @dataProvider histories */
    public function testAHistoryBreaksExactlyTheseRules(array $rules, Section ...$sections): void
    {
        self::assertSame($rules, array_column((new Checker($sections, new Aftermath()))->violations(), 'rule'));
    }

    public static function aftermaths(): iterable
    {
        $opened = static fn (int $threads, int $descriptors) => new Aftermath(
            footprints: ['worker' => new Footprint($threads, $descriptors)],
            allowance: new Footprint(1, 9),
        );

        yield 'no update is lost' => [[], new Aftermath(lostUpdates: ['a' => 0])];
        yield 'an update is lost' => [[Rule::LostUpdate], new Aftermath(lostUpdates: ['a' => 0, 'b' => 1])];
        yield 'a key is blocked' => [[Rule::Blocked], new Aftermath(blockedKeys: ['a'])];
        yield 'a key is left' => [[Rule::LeftInStore], new Aftermath(leftNames: ['distlock:a'])];
        yield 'all that is allowed is open' => [[], $opened(1, 9)];
        yield 'a thread is left' => [[Rule::LeftInWorker], $opened(2, 9)];
        yield 'a descriptor is left' => [[Rule::LeftInWorker], $opened(1, 10)];
        yield 'a worker crashed' => [[Rule::Breakdown], new Aftermath(breakdowns: ['status 139'])];
    }

    /** @dataProvider aftermaths */
    public function testAnAftermathBreaksExactlyTheseRules(array $rules, Aftermath $aftermath): void
    {
        self::assertSame($rules, array_column((new Checker([], $aftermath))->violations(), 'rule'));
    }

    public function testTheCounterLosesAnUpdateOnlyWhereFencesDoNotTellHoldersApart(): void
    {
        $directory = new TempDir();
        foreach ([[1, 2, 0], [1, 1, 1]] as [$first, $second, $lost]) {
            $counter = new FencedCounter($directory->path, "fences-$first-$second");
            $stale = $counter->read($first);
            self::assertTrue($counter->write($second, $counter->read($second) + 1));

            self::assertSame($first === $second, $counter->write($first, $stale + 1));
            self::assertSame($lost, $counter->lostUpdates());
        }
    }

    public function testAJournalKeepsTheLastWordOnEachSectionOfAWorkerKilledInMidLine(): void
    {
        $directory = new TempDir();
        $journal = new Journal($directory->path, 'worker');
        $ended = self::section(1, 2, lastHeld: 1.9, steps: [1.5], wasRefused: true);
        $unfinished = self::section(3, 0, outcome: Outcome::Killed);
        array_map($journal->write(...), [self::section(1, 0, outcome: Outcome::Killed), $ended, $unfinished]);
        file_put_contents("$directory->path/worker.journal", '["exclusive",2.9', FILE_APPEND);

        self::assertEquals([$ended, $unfinished], Journal::readAll($directory->path));
    }

    public function testAFootprintCountsWhatAProcessOpens(): void
    {
        $before = Footprint::of(getmypid());
        $file = fopen(__FILE__, 'r');

        self::assertEquals(new Footprint(0, 1), Footprint::of(getmypid())->minus($before));
        self::assertGreaterThan(0, $before->threads);
        fclose($file);
    }

    /** By default on the key "a", asked for just before its start, and with a fence that rises with that. */
    private static function section(
        float $start,
        float $end,
        Kind $kind = Kind::Exclusive,
        Outcome $outcome = Outcome::Success,
        ?array $fences = null,
        ?float $asked = null,
        mixed ...$rest,
    ): Section {
        $fences ??= ['a' => (int) (10 * $start)];

        return new Section('worker', $kind, $asked ?? $start - 0.1, $start, $fences, $outcome, $end, ...$rest);
    }

    private static function steps(float $from, int $count): array
    {
        return array_map(fn (int $step) => $from + $step / 1000, range(0, $count - 1));
    }
}
