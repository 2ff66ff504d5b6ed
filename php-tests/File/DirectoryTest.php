<?php

declare(strict_types=1);

namespace DistLock\Tests\File;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\FileBackend;
use DistLock\Tests\Harness\PrivateStoreCase;
use ValueError;

/** @method FileBackend store() */
final class DirectoryTest extends PrivateStoreCase
{
    public function testTheDirectoryIsMadeAndItsSpellingsAreOneStore(): void
    {
        $path = $this->store()->path . '/new/a b';
        $this->lock(dsn: "file://$path")->acquire();

        $escaped = strtr($path, [' ' => '%20']);
        foreach (["file://$path/", "file://localhost$path", "file:$path/.", "file://$escaped"] as $dsn) {
            self::assertTrue($this->lock(dsn: $dsn)->isHeld(), $dsn);
        }
        self::assertDirectoryExists($path);
    }

    public function testLongPathsThatDifferAtTheirEndsAreDifferentStores(): void
    {
        $dsn = $this->store()->dsn() . str_repeat('/' . str_repeat('x', 100), 4);

        $this->lock(dsn: "$dsn/a")->acquire();

        self::assertFalse($this->lock(dsn: "$dsn/b")->isHeld());
    }

    public function testExpiredRecordsAreSweptAsOtherKeysAreUsed(): void
    {
        $this->lock()->acquire();
        foreach (range(1, 100) as $number) {
            (new DistLock\Lease("expired-$number", 0.05, dsn: $this->store()->dsn()))->tryAcquire();
        }

        Clock::waitUntil(function (): bool {
            array_map(fn () => $this->lock(key: random_bytes(8))->synchronized(fn () => null), range(1, 200));

            return count(glob($this->store()->path . '/*.lock')) <= 20;
        }, 'the sweep', 30.0);

        $this->assertTaken();
    }

    public function testAKeyOrPrefixThatLooksLikeAPathStaysInTheDirectory(): void
    {
        $this->lock(dsn: $this->store()->dsn() . '?prefix=../up/', key: "../../$this->key\n")->acquire();

        self::assertSame(['.', '..', 'link', 'locks'], scandir(dirname($this->store()->path)));
        self::assertCount(1, preg_grep('/^\.\.%2Fup%2F[0-9a-f]{64}\.lock$/', scandir($this->store()->path)));
    }

    public function testTheStoredFormat(): void
    {
        $lock = DistLock::semaphore($this->key, 1, dsn: $this->store()->dsn());
        $lock->acquire();
        $this->waiter();

        $name = $this->store()->path . '/distlock:';
        $digest = hash('sha256', $this->key);
        $guard = sprintf('%s%02x.fence', $name, hexdec(substr($digest, 0, 2)) % 64);
        $format = "distlock 1 $this->key\nholder %d 1 1 {$lock->fence()} %x:1:1 %d %s\nwaiter %d x %d distlock-%x %s\n";
        self::assertStringMatchesFormat($format, file_get_contents("$name$digest.lock"));
        self::assertSame(pack('J', $lock->fence()), file_get_contents($guard));
        self::assertSame(0666, fileperms($guard) & 0777);
    }

    public function testAForeignFileUnderALocksNameIsAnErrorAndIsLeftAlone(): void
    {
        $file = $this->store()->path . '/distlock:' . hash('sha256', $this->key) . '.lock';
        file_put_contents($file, 'foreign');

        self::assertThrows(StoreException::class, $this->lock()->tryAcquire(...), "not a lock's record");

        self::assertStringEqualsFile($file, 'foreign');
    }

    public function testAPathThatCannotBeUsedIsNamedWithTheCause(): void
    {
        $lock = $this->lock(dsn: 'file:///dev/null/locks');

        self::assertThrows(StoreException::class, $lock->tryAcquire(...), 'file:///dev/null/locks: Not a directory');
    }

    public function testAGuardThatIsNeverFreedFailsACallInTimeAndIsNotBusy(): void
    {
        $this->beImpatient();
        $this->store()->freeze();

        self::assertEndsWithin(
            self::TIMEOUT,
            fn () => self::assertThrows(StoreException::class, $this->lock()->tryAcquire(...), 'timed out'),
        );
    }

    public function testARelativePathIsRefused(): void
    {
        foreach (['file://locks', 'file://tmp/locks', 'file://./locks', 'file:locks', 'file://'] as $dsn) {
            self::assertThrows(ValueError::class, fn () => $this->lock(dsn: $dsn), 'file:///directory');
        }
    }

    protected function startBackend(): Backend
    {
        return new FileBackend();
    }
}
