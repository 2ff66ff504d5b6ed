<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bench\Store\EtcdStore;
use DistLock\Support\Loopback;
use RuntimeException;

/**
 * A transaction that puts the key if it is missing, then one that deletes it if it is unchanged.
 * It writes gRPC frames to a socket itself: the JSON gateway would be a slower yardstick.
 */
final class BareEtcd implements Contender
{
    private const DATA = 0;
    private const HEADERS = 1;
    private const SETTINGS = 4;
    private const PING = 6;
    private const WINDOW_UPDATE = 8;
    private const END_STREAM = 1;
    private const ACK = 1;
    private const END_HEADERS = 4;

    /** @var resource */
    private $socket;
    private int $stream;
    private int $lease;

    public function __construct(private readonly EtcdStore $store)
    {
    }

    public function name(): string
    {
        return 'bare gRPC';
    }

    public function version(): string
    {
        return 'v3';
    }

    public function role(): Role
    {
        return Role::Baseline;
    }

    public function connect(): void
    {
        $this->lease = (int) $this->store->server->call('lease/grant', ['TTL' => 600])['ID'];
        $this->socket = Loopback::connect($this->store->server->port) ?? throw new RuntimeException('etcd is down');
        $this->stream = -1;
        fwrite($this->socket, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" . self::frame(self::SETTINGS, 0, 0, '')
            . self::frame(self::WINDOW_UPDATE, 0, 0, pack('N', 1 << 30)));
    }

    public function synchronized(string $key, Closure $section): void
    {
        [$name, $token] = [self::bytes(1, $key), random_bytes(16)];
        $isMissing = self::number(2, 1) . self::bytes(3, $key) . self::number(5, 0);
        $this->transact($isMissing, self::bytes(2, $name . self::bytes(2, $token) . self::number(3, $this->lease)));
        $section();
        $this->transact(self::number(2, 3) . self::bytes(3, $key) . self::bytes(7, $token), self::bytes(3, $name));
    }

    private function transact(string $condition, string $operation): void
    {
        $message = self::bytes(1, $condition) . self::bytes(2, $operation);
        $this->stream += 2;
        // In HPACK: POST and http; then the path, host and type, which later calls give by number.
        $headers = "\x83\x86" . ($this->stream > 1 ? "\xc0\xbf\xbe"
            : "\x44\x14/etcdserverpb.KV/Txn\x41\x09localhost\x5f\x10application/grpc");
        fwrite($this->socket, self::frame(self::HEADERS, self::END_HEADERS, $this->stream, $headers)
            . self::frame(self::DATA, self::END_STREAM, $this->stream, pack('xN', strlen($message)) . $message));

        // The field that says "succeeded" follows the frame's five bytes and the reply's header.
        $reply = $this->receive();
        if (strlen($reply) < 7 || substr($reply, 7 + ord($reply[6]), 2) !== self::number(2, 1)) {
            throw new RuntimeException('The transaction failed');
        }
    }

    private function receive(): string
    {
        $reply = '';
        do {
            /** @var array{word: int, flags: int} $head */
            $head = unpack('Nword/Cflags', $this->read(9));
            [$type, $payload] = [$head['word'] & 0xff, $this->read($head['word'] >> 8)];
            $reply .= $type === self::DATA ? $payload : '';
            if (($type === self::SETTINGS || $type === self::PING) && $head['flags'] !== self::ACK) {
                fwrite($this->socket, self::frame($type, self::ACK, 0, $type === self::PING ? $payload : ''));
            }
        } while ($type !== self::HEADERS || ($head['flags'] & self::END_STREAM) === 0);

        return $reply;
    }

    private function read(int $length): string
    {
        $bytes = (string) stream_get_contents($this->socket, $length);

        return strlen($bytes) === $length ? $bytes : throw new RuntimeException('etcd closed the connection');
    }

    private static function frame(int $type, int $flags, int $stream, string $payload): string
    {
        return pack('NCN', strlen($payload) << 8 | $type, $flags, $stream) . $payload;
    }

    private static function bytes(int $field, string $bytes): string
    {
        return chr($field << 3 | 2) . self::varint(strlen($bytes)) . $bytes;
    }

    private static function number(int $field, int $number): string
    {
        return chr($field << 3) . self::varint($number);
    }

    private static function varint(int $number): string
    {
        return $number < 0x80 ? chr($number) : chr($number & 0x7f | 0x80) . self::varint($number >> 7);
    }
}
