<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Laravel;

use DistLock\Support\Process;

final class SchedulerTest extends LaravelCase
{
    public function testOnOneServerRunsATaskOnceAMinute(): void
    {
        $servers = array_map(fn () => $this->tick('once'), range(1, 3));
        array_map(self::outputOf(...), $servers);
        self::outputOf($this->tick('once'));
        self::assertSame(['ran'], Journal::read());
        self::assertEqualsWithDelta(3600.0, $this->timeLeft('app:framework/schedule-' . sha1('once') . '1200'), 60.0);

        self::outputOf($this->tick('once', time: '12:01'));

        self::assertSame(['ran', 'ran'], Journal::read());
    }

    /** @dataProvider neighbours */
    public function testServersOnEitherSideOfADeployRunATaskOnce(string $first, string $second): void
    {
        self::outputOf($this->tick('once', $first));
        self::outputOf($this->tick('once', $second));

        self::assertSame(['ran'], Journal::read());
    }

    /** @dataProvider neighbours */
    public function testWithoutOverlappingSkipsATaskUntilItHasEnded(string $first, string $second): void
    {
        $running = $this->tick('alone', $first);
        self::awaitJournal(['started']);
        self::outputOf($this->tick('alone', $second));
        Journal::resume();
        self::outputOf($running);

        Journal::resume();
        self::outputOf($this->tick('alone', $second));

        self::assertSame(['started', 'finished', 'started', 'finished'], Journal::read());
    }

    public static function neighbours(): array
    {
        return [
            'distlock' => ['distlock:redis', 'distlock:file'],
            'old, then dual' => ['redis', 'dual'],
            'dual, then old' => ['dual', 'redis'],
            'new, then dual' => ['distlock:redis', 'dual'],
            'dual, then new' => ['dual', 'distlock:redis'],
        ];
    }

    private function tick(string $task, string $cache = 'distlock:redis', string $time = '12:00'): Process
    {
        $environment = ['TASK' => $task, 'CACHE_DRIVER' => $cache, 'NOW' => "2030-01-01 $time"];

        return $this->artisan(['schedule:run'], $environment);
    }
}
