<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\Loopback;
use DistLock\Tests\Harness\TestCase;

/** Whatever answers at the address, a call ends in time with an error that names it. */
final class MisbehavingServerTest extends TestCase
{
    /** @return array<string, array{string}> */
    public static function greetings(): array
    {
        $settings = "\0\0\0\x04\0\0\0\0\0";

        return [
            'nothing' => [''],
            'HTTP/1' => ["HTTP/1.1 400 Bad Request\r\n\r\n"],
            'an endless frame' => [$settings . "\xff\xff\xff\0\0\0\0\0\x01"],
            'a farewell' => [$settings . "\0\0\x08\x07\0\0\0\0\0\0\0\0\0\0\0\0\0"],
        ];
    }

    /** @dataProvider greetings */
    public function testAServerThatSays(string $greeting): void
    {
        $this->beImpatient();
        $listener = Loopback::listen();
        $address = '127.0.0.1:' . Loopback::portOf($listener);
        $this->fork(function () use ($listener, $greeting): void {
            while ($clients[] = $client = stream_socket_accept($listener)) {
                @fwrite($client, $greeting);
            }
        });
        $attempt = (new DistLock('key', dsn: "etcd://$address"))->tryAcquire(...);

        self::assertEndsWithin(self::TIMEOUT, fn () => self::assertThrows(StoreException::class, $attempt, $address));
    }
}
