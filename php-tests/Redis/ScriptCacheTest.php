<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\RedisCase;

/** Redis can forget a script at any moment. */
final class ScriptCacheTest extends RedisCase
{
    public function testScriptsFlushedBeforeEachOperationGoUnnoticed(): void
    {
        $lock = $this->lock($this->lease);
        Grant::of($lock);

        $this->flushScripts();
        $lock->acquire();
        $this->flushScripts();
        $lock->acquire();
        $this->flushScripts();
        $lock->extend($this->lease);
        $this->flushScripts();
        $this->assertOutlastsItsLease($lock);
        $this->flushScripts();
        $lock->release();
        $waiter = $this->waiter();
        $this->flushScripts();
        self::assertHandsOver($lock, $waiter);
    }

    public function testOnceCachedOnlyHashesAreSent(): void
    {
        Grant::of($this->lock());
        $this->redis->call('CONFIG', 'RESETSTAT');

        Grant::of($this->lock());

        $statistics = (string) $this->redis->call('INFO', 'commandstats');
        self::assertStringContainsString('cmdstat_evalsha:calls=2,', $statistics);
        self::assertDoesNotMatchRegularExpression('/cmdstat_(eval:|script)/', $statistics);
    }

    private function flushScripts(): void
    {
        $this->redis->call('SCRIPT', 'FLUSH');
    }
}
