<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Tests\Harness\Grant;

/** The test's etcd in a quorum with two more. */
final class QuorumMemberTest extends EtcdCase
{
    /** @var list<EtcdBackend> */
    private array $others;

    protected function setUp(): void
    {
        parent::setUp();
        $this->others = [new EtcdBackend(), new EtcdBackend()];
    }

    protected function tearDown(): void
    {
        parent::tearDown();
        array_map(fn (EtcdBackend $other) => $other->shutDown(), $this->others);
    }

    public function testTheFenceRisesAfterTheMemberWithTheHighestHasDied(): void
    {
        $this->store()->put('distlock:fence', '00001800000000000000');
        $this->others[0]->freeze();
        $lock = $this->lock(dsn: $this->quorumWith($this->store()->dsn()));
        $fence = Grant::of($lock)->fence;

        $this->store()->crash();
        $this->others[0]->resume();

        self::assertRising([1_800_000_000_000_000, $fence, Grant::of($lock)->fence]);
    }

    public function testTheSlowestMemberGetsGrantsAndReleasesAlthoughNobodyWaitsForIt(): void
    {
        $lock = $this->lock(dsn: $this->quorumWith($this->store()->faultyDsn()));
        $this->network()->delayReplies(0.05);

        // Its connection and its lease come about during the calls that the others answer.
        Clock::waitUntil(fn () => $lock->synchronized(function (): bool {
            Clock::sleep(0.1);

            return $this->traces() !== [];
        }), 'it to take part');

        self::assertWithin(0.0, fn () => $lock->inspect() && $this->traces() === [], 'its entry to go');
    }

    public function testOneClusterUnderTwoAddressesIsNotAMajority(): void
    {
        $this->others[0]->crash();
        $dsn = "quorum({$this->store()->dsn()} {$this->store()->faultyDsn()} {$this->others[0]->dsn()})";

        self::assertThrows(StoreException::class, $this->lock(dsn: $dsn)->tryAcquire(...), 'the same server');
    }

    private function quorumWith(string $dsn): string
    {
        return "quorum($dsn {$this->others[0]->dsn()} {$this->others[1]->dsn()})";
    }
}
