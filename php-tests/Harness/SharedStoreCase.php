<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

/** Tests that take turns on one store, which is put back in order after each. */
abstract class SharedStoreCase extends StoreCase
{
    private static ?Backend $backend = null;

    abstract protected static function startBackend(): Backend;

    public static function tearDownAfterClass(): void
    {
        self::$backend?->shutDown();
        self::$backend = null;
    }

    protected function tearDown(): void
    {
        $this->store()->recover();
        parent::tearDown();
        $this->closeBreakers();
    }

    protected function store(): Backend
    {
        return self::$backend ??= static::startBackend();
    }

    /** A circuit breaker belongs to a DSN, a timeout and a shard, and one left open would fail the next test. */
    private function closeBreakers(): void
    {
        foreach (['', (string) self::TIMEOUT] as $timeout) {
            ini_set('distlock.timeout', $timeout);
            $this->awaitService($this->store()->dsn());
            $this->awaitService($this->store()->faultyDsn());
        }
    }
}
