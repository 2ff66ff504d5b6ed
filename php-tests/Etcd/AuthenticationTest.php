<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\Lease;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Support\EtcdServer;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Tests\Harness\Grant;

/** A user with no more than the role in docs/etcd.md, on a server whose tokens expire after a second. */
final class AuthenticationTest extends EtcdCase
{
    private const PASSWORD = 'p@ss/w0rd';

    protected function startBackend(): EtcdBackend
    {
        return new EtcdBackend([...EtcdServer::QUICK, '--auth-token-ttl=1', '--bcrypt-cost=4']);
    }

    public function testTheDocumentedRoleIsEnoughForEverything(): void
    {
        $this->store()->requireLogin('app', self::PASSWORD);
        $lock = $this->lock(3 * $this->lease, dsn: $this->dsn());
        $lock->acquire();
        $waiter = $this->fork(fn () => Grant::of($this->lock(dsn: $this->dsn())));
        Clock::waitUntil(fn () => $this->server()->metric('etcd_debugging_mvcc_watcher_total') >= 2, 'its watches');

        self::assertIsRenewed($lock);
        self::assertHandsOver($lock, $waiter);
        $lease = new Lease($this->key, 5.0, dsn: $this->dsn());
        self::assertSame([true, true, true], [$lease->tryAcquire(), $lease->extend(60.0), $lock->forceRelease()]);
    }

    public function testTokensThatExpireBetweenRenewalsAndBeforeTheReleaseAreReplacedUnseen(): void
    {
        $this->store()->requireLogin('app', self::PASSWORD);
        $before = $this->server()->callsOf('Authenticate');
        $lock = $this->lock(8.0, dsn: $this->dsn());
        $lock->acquire();

        self::assertIsRenewed($lock);
        $lock->release();

        self::assertGreaterThanOrEqual(4, $this->server()->callsOf('Authenticate') - $before);
        self::assertTrue($this->elsewhere($lock->tryAcquire(...)));
    }

    public function testAHoldSurvivesAuthenticationBeingTurnedOnAndARestart(): void
    {
        $lock = $this->lock(dsn: $this->dsn());
        $lock->acquire();

        $this->store()->requireLogin('app', self::PASSWORD);
        $lock->extend(self::LONG_LEASE);
        EtcdServer::restart([$this->server()]);
        $lock->extend(self::LONG_LEASE);

        self::assertFalse($this->elsewhere($lock->tryAcquire(...)));
        $lock->release();
    }

    public function testARefusalNamesItsCauseAndNeverThePassword(): void
    {
        $this->iniSet('zend.exception_ignore_args', '0');
        $this->store()->requireLogin('app', self::PASSWORD);
        $causes = [
            $this->dsn('wrong-w0rd') => 'invalid user ID or password',
            $this->dsn() . '?prefix=other:' => 'permission denied',
            $this->store()->dsn() => 'wants a user and a password',
        ];

        foreach ($causes as $dsn => $cause) {
            $lock = $this->lock(dsn: $dsn);
            $error = self::assertThrows(StoreException::class, $lock->acquire(...), $cause);

            self::assertStringContainsString($this->server()->address(), $error->getMessage());
            self::assertStringNotContainsString('w0rd', $error . print_r($lock, true));
        }
    }

    private function dsn(string $password = self::PASSWORD): string
    {
        return "etcd://app:$password@{$this->server()->address()}";
    }
}
