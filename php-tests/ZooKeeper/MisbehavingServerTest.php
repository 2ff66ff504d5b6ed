<?php

declare(strict_types=1);

namespace DistLock\Tests\ZooKeeper;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\Loopback;
use DistLock\Tests\Harness\TestCase;

/** Whatever answers at the address, the caller gets a StoreException in time: no grant, crash or hang. */
final class MisbehavingServerTest extends TestCase
{
    /** @return array<string, list<string>> what is sent for each request; the last is repeated */
    public static function conversations(): array
    {
        $frame = static fn (string $body): string => pack('N', strlen($body)) . $body;
        $session = static fn (int $timeout): string => $frame(pack('NNJ', 0, $timeout, 7) . $frame('password') . "\0");
        $pong = $frame(pack('NJN', -2, 0, 0));
        $reply = static fn (int $error, string $body = ''): string => $frame(pack('NJN', 1, 1, $error) . $body);

        return [
            'nothing' => [''],
            'HTTP' => ["HTTP/1.1 400 Bad Request\r\n\r\n"],
            'Redis' => ["-ERR unknown command\r\n"],
            'a negative length' => ["\xff\xff\xff\xf0abc"],
            'a short handshake' => [$frame('abc')],
            'a session of no length' => [$session(0), $pong, ''],
            'a session of negative length' => [$session(-1), $pong, ''],
            'keep-alives to everything' => [$session(9000), $pong],
            'an empty reply' => [$session(9000), $pong, $reply(0)],
            'no results' => [$session(9000), $pong, $reply(0, pack('NCN', -1, 1, -1))],
            'an unknown error' => [$session(9000), $pong, $reply(-999)],
        ];
    }

    /** @dataProvider conversations */
    public function testAServerThatAnswers(string ...$replies): void
    {
        $this->beImpatient();
        $listener = Loopback::listen();
        $address = '127.0.0.1:' . Loopback::portOf($listener);
        $this->fork(static function () use ($listener, $replies): void {
            while ($client = @stream_socket_accept($listener)) {
                for ($turn = 0; @fread($client, 65536); $turn++) {
                    @fwrite($client, $replies[$turn] ?? end($replies));
                }
            }
        });
        $attempt = (new DistLock('key', dsn: "zookeeper://$address"))->tryAcquire(...);
        $fail = fn () => self::assertThrows(StoreException::class, $attempt)->getMessage();

        // In another process, so that a crash fails this test alone.
        $message = $this->elsewhere(fn () => self::assertEndsWithin(self::TIMEOUT, $fail));

        self::assertStringContainsString($address, $message);
    }
}
