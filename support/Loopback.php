<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** TCP sockets on 127.0.0.1, with Nagle's algorithm off. */
final class Loopback
{
    /** @var list<int> */
    private static array $recentPorts = [];

    public static function freePort(): int
    {
        $listener = self::listen();
        $port = self::portOf($listener);
        fclose($listener);

        return $port;
    }

    /** A free port that has another free port $distance above it. */
    public static function freePortPair(int $distance): int
    {
        do {
            $port = self::freePort();
            $upper = $port + $distance;
        } while ($upper > 65535 || !@stream_socket_server("tcp://127.0.0.1:$upper"));

        return $port;
    }

    /**
     * Avoids the ports that it gave lately, whose circuit breakers may still be open.
     *
     * @return resource a listener on a port of the kernel's choice
     */
    public static function listen()
    {
        $flags = STREAM_SERVER_BIND | STREAM_SERVER_LISTEN;
        do {
            $listener = stream_socket_server('tcp://127.0.0.1:0', $code, $error, $flags, self::context())
                ?: throw new RuntimeException("Cannot listen on 127.0.0.1: $error");
        } while (in_array(self::portOf($listener), self::$recentPorts, true));
        self::$recentPorts = [self::portOf($listener), ...array_slice(self::$recentPorts, 0, 500)];

        return $listener;
    }

    /** @param resource $listener */
    public static function portOf($listener): int
    {
        return (int) parse_url('tcp://' . (string) stream_socket_get_name($listener, false), PHP_URL_PORT);
    }

    /** @return resource|null null if nothing listens there */
    public static function connect(int $port, float $timeout = 5.0)
    {
        $address = "tcp://127.0.0.1:$port";

        return @stream_socket_client($address, $code, $error, $timeout, context: self::context()) ?: null;
    }

    /** @return resource */
    private static function context()
    {
        return stream_context_create(['socket' => ['tcp_nodelay' => true, 'backlog' => 511]]);
    }
}
