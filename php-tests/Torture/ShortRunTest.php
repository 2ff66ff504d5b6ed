<?php

declare(strict_types=1);

namespace DistLock\Tests\Torture;

use DistLock\Torture\Check\Rule;
use DistLock\Torture\History\Kind;
use DistLock\Torture\Plan;
use DistLock\Torture\Report;
use DistLock\Torture\Store\Catalogue;
use DistLock\Torture\Trials;
use PHPUnit\Framework\TestCase;

/**
 * A few seconds of `make torture`, on the stores that hold no elections: a starved machine can stall those.
 *
 * @large
 */
final class ShortRunTest extends TestCase
{
    private const STORES = [Catalogue::Redis, Catalogue::Redlock, Catalogue::Directory, Catalogue::Control];
    private const FAULTS = 12;

    /** @var array<string, Report> */
    private static array $reports = [];

    public static function setUpBeforeClass(): void
    {
        $plans = array_map(fn (Catalogue $store) => new Plan($store, 1, self::FAULTS, workers: 3), self::STORES);
        foreach (Trials::run($plans, count($plans)) as $report) {
            self::assertInstanceOf(Report::class, $report, is_string($report) ? $report : '');
            self::$reports[$report->store->value] = $report;
        }
    }

    /**
     * @testWith ["redis", true]
     *           ["redlock", false]
     *           ["file", true]
     */
    public function testEveryKindOfLockKeepsEveryRuleOn(string $store, bool $hasShares): void
    {
        $report = self::$reports[$store];

        self::assertSame([], array_map(strval(...), $report->violations));
        self::assertCount(self::FAULTS, $report->faults);
        $kinds = array_column(Kind::except($hasShares ? [] : Kind::SHARES), 'value');
        self::assertEqualsCanonicalizing($kinds, array_keys($report->successes));
    }

    public function testAPlainLockIsCaughtUnderTheSameSchedule(): void
    {
        $control = self::$reports['control'];

        self::assertSame(self::$reports['redis']->faults, $control->faults);
        foreach ([Rule::Overlap, Rule::RanOn, Rule::LostUpdate] as $rule) {
            self::assertNotEmpty($control->violationsOf($rule), $rule->value);
        }
    }
}
