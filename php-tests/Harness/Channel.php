<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\Parcel;
use RuntimeException;
use Throwable;

/** One end of a socket that carries PHP values between a test and its fork. */
final class Channel
{
    /** @param resource $socket */
    public function __construct(private $socket)
    {
        stream_set_timeout($socket, 20);
    }

    public function send(mixed $value = null): void
    {
        $this->write(true, $value);
    }

    /** Makes the other end's receive() throw. */
    public function fail(Throwable $error): void
    {
        $this->write(false, (string) $error);
    }

    public function receive(): mixed
    {
        $line = fgets($this->socket) ?: throw new RuntimeException(
            feof($this->socket) ? 'The other process died' : 'The other process hangs',
        );
        [$succeeded, $value] = Parcel::unwrap($line);

        return $succeeded ? $value : throw new RuntimeException("The other process threw $value");
    }

    private function write(bool $succeeded, mixed $value): void
    {
        @fwrite($this->socket, Parcel::wrap([$succeeded, $value]) . "\n");
    }
}
