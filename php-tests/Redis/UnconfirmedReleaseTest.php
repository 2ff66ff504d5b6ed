<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\RedisCase;

/** With `confirm: false` a release is written at once, and still gets through whatever its answer is. */
final class UnconfirmedReleaseTest extends RedisCase
{
    /** @return array<string, array{int}> */
    public static function sizes(): array
    {
        return ['one key' => [1], 'a list' => [3]];
    }

    /** @dataProvider sizes */
    public function testItIsOnTheWireBeforeTheCallReturnsAndItsAnswerIsNotAwaited(int $size): void
    {
        ini_set('distlock.timeout', '20');
        $holder = $this->fork(function () use ($size): void {
            $lock = $this->unconfirmed($size);
            $lock->synchronized(fn () => $this->network()->delayReplies(self::LONG_LEASE));
            posix_kill(getmypid(), SIGKILL);
        });

        self::assertEndsWithin(1.0, $holder->wait(...));

        $this->assertFreeSoon();
    }

    /** @dataProvider sizes */
    public function testItIsSentAgainWhilePhpSleepsIfItFailed(int $size): void
    {
        $faults = [
            fn () => $this->redis->call('SCRIPT', 'FLUSH'),
            fn () => $this->network()->holdBackRequest($this->key, cut: true),
        ];
        foreach ($faults as $fault) {
            $this->unconfirmed($size)->synchronized($fault);

            self::assertWithin(0.1, fn () => $this->traces() === [], 'the second release');
        }
    }

    public function testAProcessThatEndsReadsTheAnswerFirst(): void
    {
        $lock = $this->unconfirmed();

        $this->fork(function () use ($lock): never {
            $lock->synchronized(fn () => $this->redis->call('SCRIPT', 'FLUSH'));
            exit(0);
        })->wait();

        $this->assertFree();
    }

    public function testAnAnswerThatTheNextAcquireReadsSavesTheSecondRelease(): void
    {
        $lock = $this->unconfirmed();
        $this->network()->countRequestsWith('receipt');

        array_map(fn () => self::assertTrue($lock->trySynchronized(fn () => true)), range(1, 100));
        Clock::sleep(0.2);

        self::assertLessThan(150, $this->network()->requests());
    }

    public function testAKeyThatVanishedGoesUnreportedButAKnownLossDoesNot(): void
    {
        self::assertSame('done', $this->unconfirmed()->synchronized(fn () => $this->store()->wipe() ?? 'done'));

        $short = new DistLock($this->key, $this->lease, dsn: $this->redis->dsn(), confirm: false);
        $short->acquire();
        $this->store()->wipe();
        self::assertLostWithin($this->lease, $short);
    }

    /** After one use, so that the connection is open and the scripts are known. */
    private function unconfirmed(int $size = 1): DistLock
    {
        $keys = array_map(fn (int $length) => $this->key . str_repeat('+', $length), range(0, $size - 1));
        (new DistLock($keys, dsn: $this->store()->faultyDsn()))->synchronized(fn () => null);

        return new DistLock($keys, dsn: $this->store()->faultyDsn(), confirm: false);
    }
}
