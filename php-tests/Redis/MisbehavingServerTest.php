<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Tests\Harness\ImpostorCase;

final class MisbehavingServerTest extends ImpostorCase
{
    /** @return array<string, array{string}> */
    public static function replies(): array
    {
        return [
            'nothing' => [''],
            'HTTP' => ["HTTP/1.1 400 Bad Request\r\n\r\n"],
            'binary noise' => ["\x00\xff\x15\x03\x01\r\n"],
            'half a reply' => ["*2\r\n:1"],
            'a huge string length' => ["\$9223372036854775807\r\nx"],
            'a huge array length' => ["*9223372036854775807\r\n:1\r\n"],
            'a large array length' => ["*2000000000\r\n:1\r\n"],
            'a negative length' => ["\$-7\r\n"],
            'a number that overflows' => [":99999999999999999999999\r\n"],
            'endless nesting' => [str_repeat("*1\r\n", 100_000)],
            'OK to everything' => ["+OK\r\n"],
            'nil to everything' => ["\$-1\r\n"],
            'an empty array' => ["*0\r\n"],
            'an array of words' => ["*2\r\n+one\r\n+two\r\n"],
            'an error with a NUL and bad UTF-8' => ["-ERR \x00\xff\r\n"],
            'NOSCRIPT to everything' => ["-NOSCRIPT No matching script\r\n"],
            'LOADING to everything' => ["-LOADING Redis is loading the dataset in memory\r\n"],
        ];
    }

    /** @dataProvider replies */
    public function testAServerThatAnswers(string $reply): void
    {
        $this->assertFailsCleanly('redis://%s', static function ($client) use ($reply): void {
            while (@fread($client, 65536)) {
                @fwrite($client, $reply);
            }
        });
    }

    public function testAServerThatClosesAtOnce(): void
    {
        $this->assertFailsCleanly('redis://%s', fclose(...));
    }

    public function testAServerThatDripsAnEndlessReply(): void
    {
        $this->assertFailsCleanly('redis://%s', static function ($client): void {
            for ($bytes = '+'; @fwrite($client, $bytes); $bytes = 'x') {
                usleep(20_000);
            }
        });
    }

    public function testAServerThatFloodsAnEndlessReply(): void
    {
        $this->assertFailsCleanly('redis://%s', static function ($client): void {
            $bytes = "*1000000000\r\n";
            while (@fwrite($client, $bytes)) {
                $bytes = str_repeat(":1\r\n", 16384);
            }
        });
    }
}
