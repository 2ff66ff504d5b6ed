<?php

declare(strict_types=1);

namespace DistLock\Bench\Web;

use DistLock\Bench\Contender\BarePhpRedis;
use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Role;
use DistLock\Bench\Store\RedisStore;
use DistLock\Support\Fpm;
use ReflectionClass;
use RuntimeException;

/** The scripts in bench/pages, one for each contender, and php-fpm as it is set up in production. */
final class Site
{
    private const BODY = 'done';

    private const INI = [
        'zend_extension' => 'opcache',
        'opcache.validate_timestamps' => '0',
        'opcache.file_update_protection' => '0',
        'error_reporting' => E_ALL & ~E_DEPRECATED,
        // An error then has the status 500, which wrk counts.
        'display_errors' => '0',
        'log_errors' => '1',
    ];

    /** @var array<string, string> FastCGI parameters for the pages */
    public readonly array $parameters;

    public function __construct(private readonly RedisStore $redis)
    {
        $this->parameters = [
            'REDIS_PORT' => (string) $redis->port,
            'RELEASE_SHA' => $redis->server->text('SCRIPT', 'LOAD', BarePhpRedis::RELEASE),
        ];
    }

    public static function page(Contender $contender): string
    {
        return dirname(__DIR__) . '/pages/' . (new ReflectionClass($contender))->getShortName() . '.php';
    }

    /** The process id of a pool's only worker. */
    public static function worker(Fpm $pool): int
    {
        return (int) $pool->request(dirname(__DIR__) . '/pages/pid.php');
    }

    /** Only distlock's own pages have the extension. */
    public function pool(Contender $contender, int $workers = 1): Fpm
    {
        $ini = array_map(strval(...), self::INI) + ['distlock.dsn' => $this->redis->dsn()];

        return new Fpm($ini, $workers, ['igbinary', 'redis'], $contender->role() === Role::Subject);
    }

    /** Asks for a contender's page, one request after another, without nginx. */
    public function visit(Fpm $pool, Contender $contender, int $times): void
    {
        $page = self::page($contender);
        for ($request = 0; $request < $times; $request++) {
            if ($pool->request($page, $this->parameters) !== self::BODY) {
                throw new RuntimeException("$page failed");
            }
        }
    }
}
