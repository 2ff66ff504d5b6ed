<?php

declare(strict_types=1);

namespace DistLock\Tests\Etcd;

use DistLock\Lease;
use DistLock\StoreException;
use DistLock\Tests\Harness\Grant;

/** The stored format of docs/etcd.md. Workers of different releases share it, so it must not change. */
final class LayoutTest extends EtcdCase
{
    public function testAHoldIsOneEntryWhoseRevisionIsTheFenceAndItsReleaseLeavesAReceipt(): void
    {
        $lock = $this->lock(key: "a/b %\xff:c");
        $lock->acquire();
        $lock->acquire();

        [$entry] = $stored = $this->store()->read();
        $lease = sprintf('%016x', $entry['lease']);
        self::assertCount(1, $stored);
        self::assertSame("distlock:lock/a%2Fb%20%25%FF:c/$lease", $entry['key']);
        self::assertMatchesRegularExpression('/^2 0 [0-9a-f]{32}[ -~]+$/D', $entry['value']);
        self::assertSame($entry['create_revision'], $lock->fence());
        self::assertSame('10', $this->store()->call('lease/timetolive', ['ID' => $entry['lease']])['grantedTTL']);

        $lock->release();
        $lock->release();
        self::assertSame(["distlock:released/$lease" => $entry['lease']], $this->leasesByName());
    }

    public function testAKeyDoesNotBlockOneThatItBeginsWith(): void
    {
        $this->lock(key: 'a/b')->acquire();
        $this->lock(key: 'a0')->acquire();

        $this->assertFree('a');
        $this->assertFree('a/');
    }

    public function testALeaseRecordsItsFenceAndNeverLeavesAnEtcdLeaseBehind(): void
    {
        $lease = new Lease($this->key, INF, dsn: $this->store()->dsn());
        $lease->tryAcquire();
        [$first] = $this->store()->entries($this->key);
        $twin = new Lease($this->key, INF, $lease->owner(), $this->store()->dsn());
        $this->elsewhere(fn () => $twin->extend(86400.0));
        [$second] = $this->store()->entries($this->key);

        self::assertStringStartsWith("1 {$first['create_revision']} ", $first['value']);
        self::assertSame('86400', $this->store()->call('lease/timetolive', ['ID' => $second['lease']])['grantedTTL']);
        self::assertTrue($this->elsewhere($twin->release(...)));
        self::assertSame([], array_intersect([$first['lease'], $second['lease']], $this->store()->leases()));
        self::assertSame([], $this->store()->storedNames());
    }

    public function testAFenceThatIsWrittenBackRaisesAllLaterOnes(): void
    {
        $lease = new Lease($this->key, self::LONG_LEASE, dsn: $this->store()->dsn());
        $lease->tryAcquire();
        $waiter = $this->waiter();
        [$entry] = $this->store()->entries($this->key);
        $fence = 1_800_000_000_000_000;
        // As a quorum does, when another of its members has given a higher fence.
        $this->store()->put($entry['key'], preg_replace('/^1 \d+/', "1 $fence", $entry['value']), $entry['lease']);

        self::assertSame($fence, $lease->fence());

        $offset = array_column($this->store()->read(), 'value', 'key')['distlock:fence'];
        self::assertSame(sprintf('%020d', $fence - $entry['create_revision']), $offset);
        $lease->release();
        self::assertRising([$fence, $waiter->result()->fence, Grant::of($this->lock())->fence]);
    }

    public function testAnEntryWithLinesFromALaterReleaseIsRespectedAndCanBeForcedOut(): void
    {
        $this->store()->put("distlock:lock/$this->key/1", "3 0 someone\nnews");

        self::assertFalse($this->lock()->tryAcquire());
        self::assertSame(3, $this->lock()->inspect()['holders'][0]['count']);
        self::assertTrue($this->lock()->forceRelease());
        $this->assertFree();
    }

    public function testAnotherProgramsKeyIsReportedAndLeftAlone(): void
    {
        $this->store()->put("distlock:lock/$this->key/1", 'a setting');

        foreach ([$this->lock()->acquire(...), $this->lock()->forceRelease(...)] as $call) {
            self::assertThrows(StoreException::class, $call, "$this->key/1\" was not written by distlock");
        }

        self::assertSame(['a setting'], array_column($this->store()->read(), 'value'));
    }

    /** @return array<string, int> */
    private function leasesByName(): array
    {
        return array_column($this->store()->read(), 'lease', 'key');
    }
}
