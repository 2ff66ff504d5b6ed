<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\Tests\Harness\ImpostorCase;

final class MisbehavingServerTest extends ImpostorCase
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
        $this->assertFailsCleanly('etcd://%s', static fn ($client) => @fwrite($client, $greeting));
    }
}
