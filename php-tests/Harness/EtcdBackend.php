<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\EtcdServer;
use DistLock\Support\FaultProxy;

/** An etcd cluster of one member or more. */
final class EtcdBackend implements Backend
{
    private const EVERYTHING = ['key' => 'AA==', 'range_end' => 'AA=='];

    /** @var list<EtcdServer> */
    public readonly array $members;
    /** @var list<FaultProxy> */
    private array $proxies = [];

    /** @param list<string> $arguments for etcd */
    public function __construct(array $arguments = EtcdServer::QUICK, int $size = 1)
    {
        $this->members = EtcdServer::startCluster($size, $arguments);
    }

    public function dsn(): string
    {
        return self::dsnOf($this->members);
    }

    /** @param array<EtcdServer|FaultProxy> $servers */
    public static function dsnOf(array $servers): string
    {
        return 'etcd://' . implode(',', array_map(fn (object $server) => "127.0.0.1:$server->port", $servers));
    }

    public function faultyDsn(): string
    {
        return self::dsnOf($this->proxies());
    }

    public function network(): Network
    {
        return new Network($this->proxies());
    }

    public function shortLease(): float
    {
        return 1.0;
    }

    /**
     * @param array<string, mixed> $request
     * @return array<string, mixed>
     */
    public function call(string $method, array $request = []): array
    {
        return $this->members[0]->call($method, $request);
    }

    /** @return list<array{key: string, value: string, lease: int, create_revision: int}> the oldest first */
    public function entries(string $key): array
    {
        $range = ['key' => base64_encode("distlock:lock/$key/"), 'range_end' => base64_encode("distlock:lock/{$key}0")];

        return $this->read($range + ['sort_target' => 'CREATE', 'sort_order' => 'ASCEND']);
    }

    /** @return list<array{key: string, value: string, lease: int, create_revision: int}> */
    public function read(array $range = self::EVERYTHING): array
    {
        return array_map(fn (array $found) => [
            'key' => base64_decode($found['key']),
            'value' => base64_decode($found['value'] ?? ''),
            'lease' => (int) ($found['lease'] ?? 0),
            'create_revision' => (int) $found['create_revision'],
        ], $this->call('kv/range', $range)['kvs'] ?? []);
    }

    public function put(string $name, string $value, int $lease = 0): void
    {
        $this->call('kv/put', ['key' => base64_encode($name), 'value' => base64_encode($value), 'lease' => $lease]);
    }

    /** Turns authentication on, with a user that may use the default prefix. That shuts call() out. */
    public function requireLogin(string $user, string $password): void
    {
        foreach (['root' => bin2hex(random_bytes(8)), $user => $password] as $name => $secret) {
            $this->call('auth/user/add', ['name' => $name, 'password' => $secret]);
            $this->call('auth/role/add', ['name' => $name]);
            $this->call('auth/user/grant', ['user' => $name, 'role' => $name]);
        }
        $range = ['key' => base64_encode('distlock:'), 'range_end' => base64_encode('distlock;')];
        $this->call('auth/role/grant', ['name' => $user, 'perm' => ['permType' => 'READWRITE'] + $range]);
        $this->call('auth/enable');
    }

    /** @return list<int> */
    public function leases(): array
    {
        return array_map(intval(...), array_column($this->call('lease/leases')['leases'] ?? [], 'ID'));
    }

    public function waiterCount(string $key): int
    {
        return max(0, count($this->entries($key)) - 1);
    }

    public function storedNames(): array
    {
        return array_column($this->read(), 'key');
    }

    public function wipe(): void
    {
        $this->call('kv/deleterange', self::EVERYTHING);
    }

    public function freeze(): void
    {
        array_map(fn (EtcdServer $member) => $member->freeze(), $this->members);
    }

    public function resume(): void
    {
        array_map(fn (EtcdServer $member) => $member->resume(), $this->members);
    }

    public function crash(): void
    {
        array_map(fn (EtcdServer $member) => $member->crash(), $this->members);
    }

    public function restartEmpty(): void
    {
        EtcdServer::restart($this->members, keepData: false);
    }

    public function recover(): void
    {
        $this->resume();
        EtcdServer::restart(array_values(array_filter($this->members, fn (EtcdServer $it) => !$it->isRunning())));
        foreach ($this->proxies as $proxy) {
            $proxy->heal();
            $proxy->cutExisting();
        }
    }

    public function shutDown(): void
    {
        array_map(fn (object $process) => $process->stop(), [...$this->proxies, ...$this->members]);
    }

    /** @return list<FaultProxy> */
    public function proxies(): array
    {
        return $this->proxies = $this->proxies
            ?: array_map(fn (EtcdServer $member) => FaultProxy::start($member->port), $this->members);
    }
}
