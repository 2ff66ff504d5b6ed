<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Laravel;

use DistLock;
use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\InteractsWithQueue;
use RuntimeException;

class Job implements ShouldQueue
{
    use InteractsWithQueue;
    use Queueable;

    /** @param 'run'|'pause'|'leak'|'leak and throw' $action */
    public function __construct(private readonly string $action)
    {
    }

    public function handle(): void
    {
        match ($this->action) {
            'run' => Journal::write('ran'),
            'pause' => Journal::pause(),
            'leak' => self::leak(),
            'leak and throw' => [self::leak(), throw new RuntimeException('The job failed')],
        };
    }

    private static function leak(): void
    {
        ($lock = new DistLock('leaked'))->acquire();
        dispatch_sync(new self('run'));
        Journal::write("count {$lock->holdCount()}");
    }
}
