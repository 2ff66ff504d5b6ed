<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Laravel;

use DistLock\Support\Clock;
use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Tests\Bridges\BridgeCase;
use Illuminate\Contracts\Console\Kernel as KernelContract;
use Illuminate\Foundation\Application;

/** A booted application, and its artisan for other processes. */
abstract class LaravelCase extends BridgeCase
{
    protected Application $app;

    protected function setUp(): void
    {
        parent::setUp();
        App::install($this->directory->path, $this->store()->server->port);
        file_put_contents("{$this->directory->path}/.env", "DISTLOCK_DSN={$this->store()->dsn()}\n", FILE_APPEND);
        $this->app = App::create($this->directory->path);
        $this->app->make(KernelContract::class)->bootstrap();
    }

    /**
     * @param list<string> $arguments
     * @param array<string, string> $environment
     */
    protected function artisan(array $arguments, array $environment = []): Process
    {
        $script = "{$this->directory->path}/artisan";
        $command = Php::command([$script, ...$arguments], ['distlock.ttl' => "$this->lease"]);

        // What this process has loaded from .env must not reach the other by inheritance.
        return new Process($command, $environment + ['DISTLOCK_DSN' => null]);
    }

    /** @param list<string> $entries */
    protected static function awaitJournal(array $entries): void
    {
        Clock::waitUntil(fn () => count(Journal::read()) >= count($entries), 'the journal to fill', 20.0);
        self::assertSame($entries, Journal::read());
    }
}
