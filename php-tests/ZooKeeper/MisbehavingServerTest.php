<?php

declare(strict_types=1);

namespace DistLock\Tests\ZooKeeper;

use DistLock\Tests\Harness\ImpostorCase;

final class MisbehavingServerTest extends ImpostorCase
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
        $this->assertFailsCleanly('zookeeper://%s', static function ($client) use ($replies): void {
            for ($turn = 0; @fread($client, 65536); $turn++) {
                @fwrite($client, $replies[$turn] ?? end($replies));
            }
        });
    }
}
