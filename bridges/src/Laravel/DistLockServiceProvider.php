<?php

declare(strict_types=1);

namespace DistLock\Bridge\Laravel;

use DistLock\Bridge\DistLockFactory;
use DistLock\Bridge\JobScope;
use DistLock\Bridge\LockFactory;
use Illuminate\Cache\CacheManager;
use Illuminate\Cache\Repository;
use Illuminate\Console\Events\CommandFinished;
use Illuminate\Console\Scheduling;
use Illuminate\Contracts\Config\Repository as Config;
use Illuminate\Contracts\Events\Dispatcher;
use Illuminate\Queue\Events\JobProcessing;
use Illuminate\Queue\Events\Looping;
use Illuminate\Queue\Jobs\SyncJob;
use Illuminate\Support\Env;
use Illuminate\Support\ServiceProvider;
use SensitiveParameter;

/** Adds the cache driver, the scheduler's mutexes and a LockFactory, and cleans up after a worker's jobs. */
final class DistLockServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        /** @var Config $config */
        $config = $this->app->make('config');
        self::keepDsnInCachedConfig($config);
        CacheDriver::configure($config);

        $this->callAfterResolving('cache', function (CacheManager $manager) use ($config): void {
            // Not static, since Laravel binds it to the manager.
            $create = fn (mixed $_, #[SensitiveParameter] array $options): Repository
                => CacheDriver::create($manager, $config, $options);
            $manager->extend(CacheDriver::NAME, $create);
        });
        $this->app->bindIf(Scheduling\EventMutex::class, EventMutex::class);
        $this->app->bindIf(Scheduling\SchedulingMutex::class, SchedulingMutex::class);
        $this->app->singletonIf(LockFactory::class, DistLockFactory::class);
    }

    public function boot(Dispatcher $events): void
    {
        self::watchQueueWorker($events, new JobScope());
        self::watchOctane($events, new JobScope());
    }

    /** Once the configuration is cached, Laravel no longer loads .env, where the extension would find its DSN. */
    private static function keepDsnInCachedConfig(Config $config): void
    {
        $dsn = (string) ($config->get('distlock.dsn') ?? Env::get('DISTLOCK_DSN'));
        $config->set('distlock.dsn', $dsn ?: null);
        if ($dsn !== '' && (string) ini_get('distlock.dsn') === '') {
            ini_set('distlock.dsn', $dsn);
        }
    }

    private static function watchQueueWorker(Dispatcher $events, JobScope $job): void
    {
        $events->listen(JobProcessing::class, static function (JobProcessing $event) use ($job): void {
            // A synchronous job is a part of the request or job that dispatched it.
            if (!$event->job instanceof SyncJob) {
                $job->begin();
            }
        });
        $events->listen(Looping::class, $job->end(...));
        $events->listen(CommandFinished::class, static function (CommandFinished $event) use ($job): void {
            if (in_array($event->command, ['queue:work', 'horizon:work'], true)) {
                $job->end();
            }
        });
    }

    private static function watchOctane(Dispatcher $events, JobScope $operation): void
    {
        foreach (['Request', 'Task', 'Tick'] as $kind) {
            $events->listen("Laravel\\Octane\\Events\\{$kind}Received", $operation->begin(...));
            $events->listen("Laravel\\Octane\\Events\\{$kind}Terminated", $operation->end(...));
        }
        $events->listen('Laravel\Octane\Events\WorkerErrorOccurred', $operation->end(...));
    }
}
