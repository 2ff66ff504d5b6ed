<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** Just enough of a Redis client to set a server up and look into it without phpredis. */
final class RedisClient
{
    /** @var resource */
    private $socket;

    /** @param array<string, string|bool> $tls SSL context options, for a server that speaks TLS */
    public function __construct(int $port, array $tls = [])
    {
        $this->socket = Loopback::connect($port) ?? throw new RuntimeException("Nothing listens on port $port");
        stream_set_timeout($this->socket, 10);
        foreach ($tls as $name => $value) {
            stream_context_set_option($this->socket, 'ssl', $name, $value);
        }
        $method = STREAM_CRYPTO_METHOD_TLS_CLIENT;
        if ($tls !== [] && @stream_socket_enable_crypto($this->socket, true, $method) !== true) {
            throw new RuntimeException("No TLS handshake on port $port");
        }
    }

    /**
     * @return string|int|list<mixed>|null
     * @throws RuntimeException with the server's text, for an error reply
     */
    public function call(string|int ...$words): string|int|array|null
    {
        $request = '*' . count($words) . "\r\n";
        foreach ($words as $word) {
            $request .= '$' . strlen((string) $word) . "\r\n$word\r\n";
        }
        @fwrite($this->socket, $request);

        return $this->read();
    }

    /** @return string|int|list<mixed>|null the next reply, or message to a subscriber */
    public function read(): string|int|array|null
    {
        $line = @fgets($this->socket) ?: throw new RuntimeException('Redis did not answer');
        $text = substr($line, 1, -2);
        $number = (int) $text;

        return match ($line[0]) {
            '+' => $text,
            ':' => $number,
            '$' => $number < 0 ? null : substr((string) stream_get_contents($this->socket, $number + 2), 0, -2),
            '*' => $number < 0 ? null : array_map($this->read(...), array_fill(0, $number, null)),
            default => throw new RuntimeException($text),
        };
    }
}
