<?php

declare(strict_types=1);

namespace DistLock\Bench\Process;

use DistLock\Support\Parcel;
use RuntimeException;

/** One end of a pipe for PHP values, made before a fork. */
final class Channel
{
    /** @param resource $socket */
    private function __construct(private readonly mixed $socket)
    {
    }

    /**
     * @param int $timeout seconds that receive() may wait
     * @return array{self, self}
     */
    public static function pair(int $timeout): array
    {
        $sockets = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        if ($sockets === false) {
            throw new RuntimeException('Cannot make a socket pair');
        }
        stream_set_timeout($sockets[0], $timeout);
        stream_set_timeout($sockets[1], $timeout);

        return [new self($sockets[0]), new self($sockets[1])];
    }

    public function send(mixed $value = null): void
    {
        fwrite($this->socket, Parcel::wrap($value) . "\n");
    }

    public function receive(): mixed
    {
        $line = fgets($this->socket);
        if ($line === false) {
            throw new RuntimeException('A benchmark process died or hangs');
        }

        // @mago-expect analysis:mixed-assignment
        $value = Parcel::unwrap($line);

        return $value instanceof Failure ? throw new RuntimeException($value->message) : $value;
    }
}
