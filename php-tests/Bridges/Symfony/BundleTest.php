<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Symfony;

use DistLock\Bridge\LockFactory;
use DistLock\Tests\Bridges\BridgeCase;
use RuntimeException;
use Symfony\Component\Lock\LockInterface;

final class BundleTest extends BridgeCase
{
    protected function tearDown(): void
    {
        unset($_ENV['LOCK_DSN'], $_ENV['DISTLOCK_DSN']);
        parent::tearDown();
    }

    /** @group phpredis */
    public function testAnEnvironmentVariableChoosesTheStoreAtRunTime(): void
    {
        $_ENV['DISTLOCK_DSN'] = $dsn = $this->store()->dsn();
        $app = $this->app('%env(LOCK_DSN)%');
        $connections = ['distlock', 'distlock:', 'distlock://default', "distlock:$dsn", $dsn, 'in-memory'];

        $isDistLock = function (string $connection) use ($app): bool {
            $_ENV['LOCK_DSN'] = $connection;
            $app->reboot(null);
            self::assertTrue(($lock = $this->lockOf($app))->acquire());

            return $this->timeLeft() !== null;
        };

        self::assertSame([true, true, true, true, false, false], array_map($isDistLock, $connections));
    }

    public function testTheInitialTtlIsAParameterAndThePlainFactoryAService(): void
    {
        ini_set('distlock.dsn', $this->store()->dsn());
        $app = $this->app('distlock', ['distlock.initial_ttl' => 20]);

        ($lock = $app->service('lock.factory')->createLock($this->key, null))->acquire();

        self::assertEqualsWithDelta(20.0, $this->timeLeft(), 5.0);
        self::assertFalse($app->service(LockFactory::class)->create($this->key)->tryAcquire());
    }

    /** @group phpredis */
    public function testAListOfBothStoresExcludesEachSideOfARollingDeploy(): void
    {
        [$old, $new] = [$this->store()->dsn(), "distlock:{$this->store()->dsn()}"];
        $both = $this->lockOf($this->app([$old, $new]));

        foreach ([$old, $new] as $connection) {
            $side = $this->lockOf($this->app($connection));
            self::assertSame([true, false], [$side->acquire(), $both->acquire()]);
            $side->release();
            self::assertSame([true, false], [$both->acquire(), $side->acquire()]);
            $both->release();
        }
    }

    public function testAWorkersRequestLeavesNoHoldBehindButALockAroundTheWorkerStays(): void
    {
        $app = $this->app();
        $wrapper = $this->lock(key: 'wrapper');
        $app->serve(fn () => null);
        $wrapper->acquire();

        $app->serve(function () use ($app): void {
            $this->lock()->acquire();
            $app->serve(fn () => null, App::SUB_REQUEST);
            $app->getContainer()->get('services_resetter')->reset();
            $this->assertTaken();
        });

        $this->assertFree();
        $this->assertTaken('wrapper');
    }

    public function testAMessageLeavesNoHoldBehindButALockAroundTheConsumerStays(): void
    {
        $app = $this->app();
        $counts = [];
        $leak = function () use (&$counts): void {
            $this->lock()->acquire();
            $counts[] = [$this->lock()->holdCount(), $this->lock(key: 'wrapper')->holdCount()];
        };
        $this->lock(key: 'wrapper')->acquire();

        $app->consume($leak, fn () => [$leak(), throw new RuntimeException()], $leak);

        self::assertSame([[1, 1], [1, 1], [1, 1]], $counts);
        $this->assertFree();
        $this->assertTaken('wrapper');
    }

    public function testASymfonyLockOutlivesItsRequest(): void
    {
        $app = $this->app();

        $app->serve(fn () => $app->service('lock.factory')->createLock($this->key, autoRelease: false)->acquire());

        $this->assertTaken();
    }

    private function app(string|array|null $lock = null, array $parameters = []): App
    {
        return new App($this->directory->path, $lock ?? "distlock:{$this->store()->dsn()}", $parameters);
    }

    private function lockOf(App $app): LockInterface
    {
        return $app->service('lock.factory')->createLock($this->key);
    }
}
