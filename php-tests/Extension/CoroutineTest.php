<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use DistLock\NotHeldException;
use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Support\TempDir;
use DistLock\Tests\Harness\RedisCase;
use DistLock\UnsupportedException;

/** Swoole's coroutines all look like one Fiber. Debian has no Swoole, so a small extension stands in for it. */
final class CoroutineTest extends RedisCase
{
    /**
     * @testWith ["Swoole"]
     *           ["OpenSwoole"]
     */
    public function testACoroutineOwnsNothingAndLeavesTheHoldsOutsideItAlone(string $namespace): void
    {
        $directory = new TempDir();
        $library = "$directory->path/stand_in.so";
        $command = 'cc -shared -fPIC $(php-config --includes) -D_GNU_SOURCE -DCLASS="$1" "$2" -o "$3"';
        $source = dirname(__DIR__) . '/fixtures/coroutine-class.c';
        $compiler = new Process(['sh', '-c', $command, 'sh', json_encode("$namespace\\Coroutine"), $source, $library]);
        self::assertSame(0, $compiler->wait(40.0), $compiler->output());

        $arguments = ['-d', "extension=$library", self::fixture('in-coroutine')];
        $output = self::outputOf(new Process(Php::command($arguments, ['distlock.dsn' => $this->redis->dsn()], [])));

        self::assertSame([
            'synchronized' => UnsupportedException::class,
            'trySynchronized' => UnsupportedException::class,
            'acquire' => UnsupportedException::class,
            'tryAcquire' => UnsupportedException::class,
            'isHeld' => false,
            'release' => NotHeldException::class,
            'reset' => null,
            'uninterruptible' => 'ran',
            'lease' => true,
            'lease wait' => UnsupportedException::class,
            'lease section' => UnsupportedException::class,
            'outside' => 2,
        ], json_decode($output, true), $output);
    }

    public function testAStubOfTheClassIsNoCoroutine(): void
    {
        $code = 'namespace Swoole; class Coroutine { static function getCid() { return 1; } }'
            . ' echo (new \DistLock("key"))->synchronized(fn () => "ran");';

        $process = new Process(Php::command(['-r', $code], ['distlock.dsn' => $this->redis->dsn()], []));

        self::assertSame('ran', self::outputOf($process));
    }
}
