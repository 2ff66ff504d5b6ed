<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** Just enough of ZooKeeper's protocol to look at a server and to meddle with it. An error's code is the server's. */
final class ZooKeeperClient
{
    public const EPHEMERAL_SEQUENTIAL = 3;
    public const NO_NODE = -101;
    public const NO_AUTH = -102;

    private const CREATE = 1;
    private const DELETE = 2;
    private const GET_DATA = 4;
    private const SET_DATA = 5;
    private const SET_ACL = 7;
    private const GET_CHILDREN = 8;
    private const MULTI = 14;
    private const CLOSE = -11;
    private const ALL_PERMISSIONS = 31;
    private const ANY_VERSION = -1;

    /** @var resource */
    private $socket;
    private string $unread = '';
    private int $serial = 0;

    public function __construct(int $port)
    {
        $this->socket = Loopback::connect($port) ?? throw new RuntimeException("Nothing listens on port $port");
        stream_set_timeout($this->socket, 10);
        $this->exchange(pack('NJNJ', 0, 0, 60_000, 0) . self::field(str_repeat("\0", 16)) . "\0");
    }

    /** Ends the session, and with it its ephemeral nodes. */
    public function close(): void
    {
        $this->call(self::CLOSE, '');
    }

    /** @return string the node's path */
    public function create(string $path, int $mode = 0): string
    {
        $acl = self::acl(self::ALL_PERMISSIONS);
        $this->call(self::CREATE, self::field($path) . self::field('') . $acl . pack('N', $mode));

        return $this->takeField();
    }

    public function delete(string $path): void
    {
        $this->call(self::DELETE, self::field($path) . pack('N', self::ANY_VERSION));
    }

    /**
     * @param list<string> $paths children first
     * @return bool false if one of them is gone or has other children, and then nothing is deleted
     */
    public function deleteAtOnce(array $paths): bool
    {
        $step = static fn (string $path): string
            => pack('NCN', self::DELETE, 0, -1) . self::field($path) . pack('N', self::ANY_VERSION);
        $this->call(self::MULTI, implode('', array_map($step, $paths)) . pack('NCN', -1, 1, -1));

        return $paths === [] || $this->takeInt() === self::DELETE;
    }

    /** @return array{data: string, czxid: int} */
    public function get(string $path): array
    {
        $this->call(self::GET_DATA, self::field($path) . "\0");

        return ['data' => $this->takeField(), 'czxid' => $this->takeInt() << 32 | $this->takeInt() & 0xffffffff];
    }

    public function set(string $path, string $data): void
    {
        $this->call(self::SET_DATA, self::field($path) . self::field($data) . pack('N', self::ANY_VERSION));
    }

    /** @param int $permissions what anyone may do: read 1, write 2, create 4, delete 8, admin 16 */
    public function permit(string $path, int $permissions): void
    {
        $this->call(self::SET_ACL, self::field($path) . self::acl($permissions) . pack('N', self::ANY_VERSION));
    }

    /** @return list<string> their paths; none if the node is missing */
    public function children(string $path): array
    {
        try {
            $this->call(self::GET_CHILDREN, self::field($path) . "\0");
        } catch (RuntimeException $error) {
            return $error->getCode() === self::NO_NODE ? [] : throw $error;
        }
        $children = [];
        for ($left = $this->takeInt(); $left > 0; $left--) {
            $children[] = rtrim($path, '/') . '/' . $this->takeField();
        }

        return $children;
    }

    /** @return list<string> every node below $path but the server's own, children first */
    public function descendants(string $path = '/'): array
    {
        $paths = [];
        foreach (array_diff($this->children($path), ['/zookeeper']) as $child) {
            array_push($paths, ...$this->descendants($child));
            $paths[] = $child;
        }

        return $paths;
    }

    private function call(int $operation, string $body): void
    {
        $this->exchange(pack('NN', ++$this->serial, $operation) . $body);
        // The request's number and the server's zxid.
        $this->take(12);
        $error = $this->takeInt();
        if ($error !== 0) {
            throw new RuntimeException("ZooKeeper answered operation $operation with error $error", $error);
        }
    }

    private function exchange(string $request): void
    {
        @fwrite($this->socket, self::field($request));
        $this->unread = $this->receive(4);
        $this->unread = $this->receive($this->takeInt());
    }

    private function receive(int $length): string
    {
        $bytes = (string) @stream_get_contents($this->socket, $length);

        return strlen($bytes) === $length ? $bytes : throw new RuntimeException('ZooKeeper did not answer');
    }

    private function take(int $length): string
    {
        $bytes = substr($this->unread, 0, $length);
        $this->unread = substr($this->unread, $length);

        return $bytes;
    }

    private function takeInt(): int
    {
        return (int) hexdec(bin2hex($this->take(4))) << 32 >> 32;
    }

    private function takeField(): string
    {
        return $this->take(max(0, $this->takeInt()));
    }

    private static function field(string $bytes): string
    {
        return pack('N', strlen($bytes)) . $bytes;
    }

    private static function acl(int $permissions): string
    {
        return pack('NN', 1, $permissions) . self::field('world') . self::field('anyone');
    }
}
