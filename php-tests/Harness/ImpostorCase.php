<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use Closure;
use DistLock;
use DistLock\StoreException;
use DistLock\Support\Loopback;

/** Whatever answers at the address, the caller gets a StoreException in time: no grant, crash or hang. */
abstract class ImpostorCase extends TestCase
{
    /**
     * @param string $dsn with %s for the address
     * @param Closure(resource): mixed $serve handles one connection, which stays open afterwards
     * @return string the error's message, which names the address
     */
    protected function assertFailsCleanly(string $dsn, Closure $serve): string
    {
        $this->beImpatient();
        $listener = Loopback::listen();
        $address = '127.0.0.1:' . Loopback::portOf($listener);
        $this->fork(static function () use ($listener, $serve): void {
            while ($clients[] = $client = @stream_socket_accept($listener)) {
                $serve($client);
            }
        });
        $lock = new DistLock('key', dsn: sprintf($dsn, $address));
        $attempt = fn () => self::assertThrows(StoreException::class, $lock->tryAcquire(...))->getMessage();

        // In another process, so that a crash fails this test alone, and on a Fiber's small stack.
        $message = $this->elsewhere(fn () => self::inFiber(fn () => self::assertEndsWithin(self::TIMEOUT, $attempt)));
        self::assertStringContainsString($address, $message);

        return $message;
    }
}
