<?php

declare(strict_types=1);

namespace DistLock\Tests\Quorum;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\QuorumBackend;
use DistLock\Tests\Harness\SharedStoreCase;

/**
 * Any one of three different stores can die.
 *
 * @method QuorumBackend store()
 * @large
 */
final class MemberLossTest extends SharedStoreCase
{
    private const TTL = 3.0;

    protected static function startBackend(): Backend
    {
        return new QuorumBackend(maxTtl: self::TTL);
    }

    /** @return iterable<string, array{string, string}> */
    public static function losses(): iterable
    {
        foreach (['redis', 'mysql', 'etcd'] as $member) {
            yield "$member crashes" => [$member, 'crash'];
            yield "$member freezes" => [$member, 'freeze'];
        }
    }

    /** @dataProvider losses */
    public function testAHoldIsRenewedAndHandedOverWithARisingFenceWhen(string $member, string $end): void
    {
        $lock = $this->lock(self::TTL);
        Grant::of($lock);
        $this->awaitHolders(0);
        $lock->acquire();
        $fence = $lock->fence();
        $this->awaitHolders(1);
        $waiter = $this->waiter($lock);

        $this->store()->members[$member]->$end();

        self::assertIsRenewed($lock);
        self::assertGreaterThan($fence, self::assertHandsOver($lock, $waiter, 1.0)->fence);
    }

    /** @dataProvider losses */
    public function testContendersNeitherOverlapNorStarveWhile(string $member, string $end): void
    {
        $this->store()->members[$member]->$end();

        $this->assertExclusionThrough(array_map(fn () => $this->lock(self::TTL), range(1, 3)), fn () => null);
    }

    public function testTheFenceRisesWhicheverMemberIsMissing(): void
    {
        $fences = [];
        foreach ($this->store()->members as $member) {
            $member->freeze();
            $fences[] = $this->elsewhere(fn () => Grant::of($this->lock(self::TTL))->fence);
            $member->resume();
        }

        self::assertRising($fences);
    }

    public function testTwoLostMembersAreAnErrorThatNamesThem(): void
    {
        $this->store()->members['redis']->crash();
        $this->store()->members['mysql']->crash();

        $error = self::assertThrows(StoreException::class, $this->lock(self::TTL)->tryAcquire(...), 'no majority');

        self::assertStringContainsString((string) $this->store()->members['mysql']->server->port, $error->getMessage());
    }

    /** On each member, since a call returns at the majority. */
    private function awaitHolders(int $count): void
    {
        foreach ($this->store()->members as $name => $member) {
            $holders = fn () => count($this->lock(self::TTL, dsn: $member->dsn())->inspect()['holders']);
            Clock::waitUntil(fn () => $holders() === $count, "$count holders on $name");
        }
    }
}
