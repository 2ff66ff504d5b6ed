<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges;

use DistLock\Support\TempDir;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\RedisBackend;
use DistLock\Tests\Harness\SharedStoreCase;

/** @method RedisBackend store() */
abstract class BridgeCase extends SharedStoreCase
{
    /** The application's files. */
    protected TempDir $directory;

    public static function setUpBeforeClass(): void
    {
        require_once __DIR__ . '/autoload.php';
    }

    protected static function startBackend(): Backend
    {
        return new RedisBackend([]);
    }

    protected function setUp(): void
    {
        parent::setUp();
        $this->directory = new TempDir();
    }

    protected function tearDown(): void
    {
        parent::tearDown();
        $this->store()->server->call('FLUSHALL');
        $this->directory->remove();
    }

    /** By the store's clock; null for a free key. */
    protected function timeLeft(?string $key = null): ?float
    {
        return $this->lock(key: $key)->inspect()['holders'][0]['remaining'] ?? null;
    }
}
