<?php

declare(strict_types=1);

namespace DistLock\Tests\Sql;

use DistLock\Tests\Harness\ImpostorCase;

final class MisbehavingServerTest extends ImpostorCase
{
    /** @return array<string, array{string, list<string>, string}> the DSN, what the server sends in turn, the cause */
    public static function servers(): array
    {
        $packet = static fn (string $payload) => pack('V', strlen($payload)) . $payload;
        $hello = $packet("\x0a8.4.0\0\1\0\0\0abcdefgh\0\xff\xf7\x2d\2\0\xff\0\x15" . str_repeat("\0", 10)
            . "ijklmnopqrst\0caching_sha2_password\0");
        $ok = $packet("\0\0\0\2\0\0\0");
        $message = static fn (string $tag, string $body) => $tag . pack('N', strlen($body) + 4) . $body;
        $ready = $message('Z', 'I');
        [$mysql, $postgres] = ['mysql://u:secret@%s/d', 'postgres://u:secret@%s/d'];

        return [
            'MySQL: silence' => [$mysql, [], 'timed out'],
            'MySQL: HTTP' => [$mysql, ["HTTP/1.1 400 Bad Request\r\n\r\n"], 'not that of'],
            'MySQL: half a greeting' => [$mysql, [$packet("\x0a8.4\0\1")], 'not that of'],
            'MySQL: a full server' => [$mysql, [$packet("\xff\x10\x04Too many connections")], 'Too many connections'],
            'MySQL: no TLS' => ["$mysql?ssl=true", [$hello], 'does not offer TLS'],
            'MySQL: another plugin' => [$mysql, [$hello, $packet("\xfeclient_ed25519\0nonce")], 'client_ed25519'],
            'MySQL: clear text' => [$mysql, [$hello, $packet("\xfemysql_clear_password\0")], 'clear text'],
            'MySQL: a bad key' => [$mysql, [$hello, $packet("\1\4"), $packet("\1nonsense")], 'public key'],
            'MySQL: OK to everything' => [$mysql, [$hello, $ok, $ok, $ok], 'not that of'],
            'PostgreSQL: silence' => [$postgres, [''], 'timed out'],
            'PostgreSQL: HTTP' => [$postgres, ['', "HTTP/1.1 400 Bad Request\r\n\r\n"], 'not that of'],
            'PostgreSQL: no TLS' => ["$postgres?sslmode=require", ['', 'N'], 'does not offer TLS'],
            'PostgreSQL: a huge message' => [$postgres, ['', 'N', "R\x7f\xff\xff\xff"], 'not that of'],
            'PostgreSQL: Kerberos' => [$postgres, ['', 'N', $message('R', pack('N', 7))], 'not supported'],
            'PostgreSQL: ready for everything' => [$postgres, ['', 'N', $ready, $ready, $ready], 'not that of'],
        ];
    }

    /**
     * @dataProvider servers
     * @param list<string> $replies
     */
    public function testAServerThatGives(string $dsn, array $replies, string $cause): void
    {
        $message = $this->assertFailsCleanly($dsn, static function ($client) use ($replies): void {
            foreach ($replies as $reply) {
                @fwrite($client, $reply);
                @fread($client, 65536);
            }
        });

        self::assertStringContainsString($cause, $message);
        self::assertStringNotContainsString('secret', $message);
    }
}
