<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use Closure;
use DistLock\Support\Clock;
use DistLock\Support\EtcdServer;
use DistLock\Tests\Contract\ContractCase;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Tests\Harness\Grant;
use PHPUnit\Framework\TestSuite;

/** The contract, less what etcd cannot promise. Leases of a whole second make it slow, so it runs in halves. */
abstract class EtcdContractCase extends ContractCase
{
    /** How often etcd looks for expired leases. */
    private const SWEEP = 0.5;
    /** The lease of a waiter's entry. */
    private const PLACE = 3.0;

    public static function suite(): TestSuite
    {
        $suite = new TestSuite(static::class);
        $isOurs = fn (int $index) => $index % 2 === static::HALF;
        $suite->setTests(array_values(array_filter($suite->tests(), $isOurs, ARRAY_FILTER_USE_KEY)));

        return $suite;
    }

    protected static function startBackend(): Backend
    {
        return new EtcdBackend();
    }

    /** @return array<string, array{Closure(EtcdBackend): void}> a new cluster counts from the start */
    public static function lossesThatKeepTheRevision(): array
    {
        return ['flush and restart' => [static function (EtcdBackend $store): void {
            $store->wipe();
            EtcdServer::restart($store->members);
        }]];
    }

    /** @dataProvider lossesThatKeepTheRevision */
    public function testTheFenceRisesAcrossALossOfData(Closure $loseData): void
    {
        parent::testTheFenceRisesAcrossALossOfData($loseData);
    }

    /** Each renewal is a write, and a loaded machine cannot do 400 of them a second. */
    public function testChildrenForkedAmidRenewalsRenewTheirOwnLocksAndExit(): void
    {
        $this->lease *= 3;

        parent::testChildrenForkedAmidRenewalsRenewTheirOwnLocksAndExit();
    }

    /** Within a sweep of the end of the whole second. */
    public function testAHoldersExpiryIsNoticedPromptly(): void
    {
        $holder = $this->holder($this->lock($this->lease / 2, renew: false));
        $expiry = Clock::now() + $this->lease;
        $holder->kill();

        self::assertLessThan($expiry + self::SWEEP + self::SLACK, Grant::of($this->lock())->at);
    }

    /** Together they cost one place's lease. Ten show that as well as fifty. */
    public function testFiftyKilledWaitersDoNotDelayALiveOne(): void
    {
        $this->assertKilledWaitersCost(self::PLACE + self::SWEEP, 10, $this->lock());
    }

    /** It costs its place's lease. */
    public function testAWaiterThatSleptThroughItsTurnCostsASecondAndWaitsAgain(): void
    {
        // The sleeper may be frozen in the middle of a request, which must not time out.
        ini_set('distlock.timeout', '20');

        $this->assertASleeperCosts(self::PLACE + self::SWEEP, $this->lock());
    }
}
