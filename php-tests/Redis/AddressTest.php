<?php

declare(strict_types=1);

namespace DistLock\Tests\Redis;

use DistLock\Support\Php;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\RedisCase;

/** Servers that are not at a fixed IPv4 address. */
final class AddressTest extends RedisCase
{
    protected function serverArguments(): array
    {
        return ['--bind', '127.0.0.1', '127.0.0.2', '::1'];
    }

    public function testAnIpv6AddressReachesTheSameLocks(): void
    {
        $lock = $this->lock($this->lease, dsn: "redis://[::1]:{$this->redis->port}");
        $lock->acquire();

        $this->assertOutlastsItsLease($lock);
        self::assertHandsOver($lock, $this->waiter($lock));
    }

    public function testASentinelAndItsPrimaryMayHaveIpv6Addresses(): void
    {
        $monitor = "sentinel monitor locks ::1 {$this->redis->port} 1";
        $sentinel = RedisServer::start(['--sentinel', ...$this->serverArguments()], $monitor);

        $this->lock(dsn: "redis+sentinel://[::1]:$sentinel->port/locks")->synchronized($this->assertTaken(...));
    }

    public function testAHostNameIsResolvedAgainOnReconnectingByCallsAndRenewals(): void
    {
        $hosts = "{$this->redis->directory->path}/hosts";
        file_put_contents($hosts, "127.0.0.1 redis.test\n");
        // nss_wrapper answers from that file. PHP would bind the extension past it, unless that is preloaded too.
        $environment = ['LD_PRELOAD' => 'libnss_wrapper.so ' . Php::extension(), 'NSS_WRAPPER_HOSTS' => $hosts];
        $ini = ['distlock.dsn' => "redis://redis.test:{$this->redis->port}", 'distlock.ttl' => '1'];
        $holder = self::script('hold', ['KEY' => $this->key] + $environment, $ini);
        self::assertSame('held', $holder->readLine());

        file_put_contents($hosts, "127.0.0.2 redis.test\n");
        // It reads the file again when the second of its last change differs.
        touch($hosts, time() + 1);
        $this->redis->call('CLIENT', 'KILL', 'TYPE', 'normal');

        $atNewAddress = fn () => substr_count($this->redis->text('CLIENT', 'LIST'), 'laddr=127.0.0.2:');
        self::assertWithin(1.0, fn () => $atNewAddress() === 1, 'the watchdog to follow the name');
        $holder->writeLine('');
        self::assertSame('released', $holder->readLine());
        self::assertSame(2, $atNewAddress());
    }
}
