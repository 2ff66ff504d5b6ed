<?php

declare(strict_types=1);

return [
    'app' => [
        'env' => 'production',
        'providers' => [
            Illuminate\Bus\BusServiceProvider::class,
            Illuminate\Cache\CacheServiceProvider::class,
            Illuminate\Database\DatabaseServiceProvider::class,
            Illuminate\Filesystem\FilesystemServiceProvider::class,
            Illuminate\Foundation\Providers\ConsoleSupportServiceProvider::class,
            Illuminate\Foundation\Providers\FoundationServiceProvider::class,
            Illuminate\Queue\QueueServiceProvider::class,
            Illuminate\Redis\RedisServiceProvider::class,
        ],
    ],
    'cache' => [
        'default' => env('CACHE_DRIVER', 'distlock:redis'),
        'prefix' => 'app:',
        'stores' => [
            'redis' => ['driver' => 'redis'],
            'file' => ['driver' => 'file', 'path' => storage_path('cache')],
            'dual' => ['driver' => 'distlock', 'cache' => 'redis', 'dual' => true],
        ],
    ],
    'database' => ['redis' => ['default' => ['host' => '127.0.0.1', 'port' => env('REDIS_PORT')]]],
    'logging' => ['default' => 'stderr', 'channels' => ['stderr' => ['driver' => 'errorlog']]],
    'queue' => [
        'default' => 'redis',
        'failed' => ['driver' => 'null'],
        'connections' => [
            'sync' => ['driver' => 'sync'],
            'redis' => ['driver' => 'redis', 'queue' => 'default', 'retry_after' => 90],
        ],
    ],
];
