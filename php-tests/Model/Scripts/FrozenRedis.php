<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Scripts;

use DistLock\Support\Process;
use DistLock\Support\RedisServer;
use DistLock\Support\TempDir;
use RuntimeException;

/** A real Redis whose clock moves only when it is set, so that no expiry depends on the machine's load. */
final class FrozenRedis
{
    /** In milliseconds, as every time here. */
    public const START = 1_800_000_000_000;

    public readonly RedisServer $server;
    private readonly TempDir $directory;

    public function __construct()
    {
        $this->directory = new TempDir();
        $path = $this->directory->path;
        $source = dirname(__DIR__, 2) . '/fixtures/set-clock.c';
        $compiler = new Process(['cc', '-shared', '-fPIC', $source, '-o', "$path/clock.so"]);
        if ($compiler->wait(40.0) !== 0) {
            throw new RuntimeException($compiler->output());
        }
        $this->setClock(self::START);
        $environment = ['LD_PRELOAD' => "$path/clock.so", 'CLOCK_LINK' => "$path/now"];
        $this->server = RedisServer::start(environment: $environment);
    }

    public function setClock(int $now): void
    {
        symlink((string) $now, "{$this->directory->path}/next");
        rename("{$this->directory->path}/next", "{$this->directory->path}/now");
    }

    public function stop(): void
    {
        $this->server->stop();
        $this->directory->remove();
    }
}
