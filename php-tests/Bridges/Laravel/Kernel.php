<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Laravel;

use DistLock;
use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Foundation\Bootstrap\HandleExceptions;
use Illuminate\Foundation\Console\Kernel as ConsoleKernel;
use Illuminate\Support\Carbon;
use Illuminate\Support\Facades\Cache;
use PHPUnit\Framework\TestCase;

final class Kernel extends ConsoleKernel
{
    /** Inside PHPUnit, errors are PHPUnit's to handle. */
    protected function bootstrappers(): array
    {
        return array_diff($this->bootstrappers, class_exists(TestCase::class, false) ? [HandleExceptions::class] : []);
    }

    protected function commands(): void
    {
        // Every server sees the same minute, also when the test straddles two.
        Carbon::setTestNow(env('NOW'));
        $this->command('lead', function (): void {
            ($leader = new DistLock('leader'))->acquire();
            $this->call('queue:work', ['--stop-when-empty' => true, '--sleep' => 0]);
            Journal::write($leader->isHeld() ? 'still leads' : 'deposed');
            Journal::write((new DistLock('leaked'))->isHeld() ? 'leaked' : 'clean');
        });
        $this->command('take {name}', fn (string $name) => Cache::lock($name, 100)->get() ? 0 : 1);
    }

    protected function schedule(Schedule $schedule): void
    {
        match (env('TASK')) {
            'once' => $schedule->call(fn () => Journal::write('ran'))->name('once')->onOneServer(),
            'alone' => $schedule->call(Journal::pause(...))->name('alone')->withoutOverlapping(),
            default => null,
        };
    }
}
