<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use DistLock\Support\Clock;
use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Support\TempDir;
use DistLock\Tests\Harness\RedisCase;

/** Each example does what its comment says. */
final class ExamplesTest extends RedisCase
{
    public function testTheFlashSaleIsExactWithTheLock(): void
    {
        $output = self::outputOf($this->example('flash-sale'));

        self::assertMatchesRegularExpression('/^With the lock: +50 of 50 tickets sold: exact$/m', $output);
    }

    public function testOppositeTransfersAddUp(): void
    {
        $directory = new TempDir();
        $start = fn (array $order) => $this->example('transfer', $directory->path, ...$order);
        $orders = [['a', 'b', '30'], ['b', 'a', '5'], ['a', 'b', '1'], ['b', 'a', '2']];

        array_map(self::outputOf(...), array_map($start, $orders));

        self::assertSame(['76', '124'], array_map(file_get_contents(...), glob("$directory->path/*.balance")));
    }

    public function testACronJobSkipsOnlyWhileItIsRunning(): void
    {
        $earlier = $this->holder($this->lock(key: 'cron:import'));
        self::assertStringStartsWith('Skipped', self::outputOf($this->example('cron-skip')));

        $earlier->finish();
        self::assertSame("Imported\n", self::outputOf($this->example('cron-skip')));
    }

    public function testAJobRunsOnceForEachMinute(): void
    {
        $run = fn (string $minute) => self::outputOf($this->example('cron-once', $minute))[0] === 'S';

        self::assertSame([true, false, true], array_map($run, ['12:00', '12:00', '12:01']));
    }

    public function testALeaderStepsDownOnALossAndIsSucceededWhenKilled(): void
    {
        $this->key = 'leader:scheduler';
        $first = $this->example('leader');
        Clock::waitUntil(fn () => str_contains($first->output(), 'Leading'), 'a leader');
        $second = $this->example('leader');
        Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) === 1, 'a follower');
        self::assertSame('', $second->output());

        $this->lock()->forceRelease();
        Clock::waitUntil(fn () => str_contains($first->output(), 'Stepped down'), 'the leader to step down');
        Clock::waitUntil(fn () => str_contains($second->output(), 'Leading'), 'the follower to lead');
        $second->signal(SIGKILL);
        Clock::waitUntil(fn () => substr_count($first->output(), 'Leading') === 2, 'a successor');

        $story = "Leading in term %d\n%sevent=lost%s\nStepped down\nLeading in term %d\n";
        self::assertStringMatchesFormat($story, $first->output());
    }

    public function testACacheEntryIsRebuiltOnce(): void
    {
        $directory = new TempDir();
        $requests = array_map(fn () => $this->example('cache-rebuild', $directory->path), range(1, 4));

        $output = implode(array_map(self::outputOf(...), $requests));

        self::assertSame([1, 4], [substr_count($output, 'Rebuilding'), substr_count($output, 'The front page')]);
    }

    public function testALateWriteIsRefusedByItsFence(): void
    {
        $output = self::outputOf($this->example('fenced-write'));

        self::assertSame("The new report: written\nThe old report: refused\n", $output);
    }

    /** @group phpredis */
    public function testEventsReachALoggerAndAQueue(): void
    {
        $logged = self::outputOf($this->example('log-events'));
        self::outputOf($this->example('publish-events', (string) $this->redis->port));

        self::assertStringMatchesFormat('["debug",%s"type":"acquired"%a"type":"released"%a', $logged);
        self::assertSame(2, $this->redis->call('XLEN', 'lock-events'));
    }

    private function example(string $name, string ...$arguments): Process
    {
        $ini = ['distlock.ttl' => (string) (2 * $this->lease), 'include_path' => get_include_path()];
        $command = Php::command([dirname(__DIR__, 2) . "/examples/$name.php", ...$arguments], $ini);

        return new Process($command, ['DISTLOCK_DSN' => $this->redis->dsn()]);
    }
}
