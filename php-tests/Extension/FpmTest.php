<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use DistLock\Support\Clock;
use DistLock\Support\Fpm;
use DistLock\Tests\Harness\RedisCase;
use stdClass;

/** A worker outlives its requests: its connections stay, and its holds must not. */
final class FpmTest extends RedisCase
{
    private Fpm $fpm;

    protected function tearDown(): void
    {
        if (isset($this->fpm)) {
            $this->fpm->stop();
        }
        parent::tearDown();
    }

    /** @dataProvider \DistLock\Tests\Harness\WaysOut::all */
    public function testTheKeyIsFreeAndTheWorkerLivesOnAfterARequestEndsWith(string $way): void
    {
        $this->startFpm();

        $body = $this->endRequestWith($way, $this->key);

        $this->assertFree();
        self::assertStringStartsWith("held by {$this->report()->pid}\n", $body);
    }

    public function testASurvivingWorkerStopsRenewingWhatItHeld(): void
    {
        $this->startFpm(['distlock.ttl' => (string) $this->lease]);
        foreach (['fatal', 'memory', 'fatal beside fiber', 'no release'] as $way) {
            self::assertStringStartsWith('held by', $this->endRequestWith($way, $this->key));
        }
        $this->network()->countRequestsWith($this->key);

        Clock::sleep($this->lease);

        self::assertSame(0, $this->network()->requests());
    }

    public function testTheNextRequestIsANewOwnerOnTheSameConnection(): void
    {
        $this->startFpm();
        $first = $this->report();
        $this->endRequestWith('fatal', 'report');

        $next = $this->report();

        self::assertSame([$first->pid, false, 1], [$next->pid, $next->inherited, $next->count]);
        self::assertGreaterThan($first->fence, $next->fence);
        self::assertSame(1, $this->network()->connections());
    }

    public function testAnIdleWorkerRetriesTheReleaseThatItsRequestCouldNotSend(): void
    {
        $this->startFpm(['distlock.timeout' => (string) self::TIMEOUT]);
        $this->report();
        $request = $this->fork(fn () => $this->endRequestWith('time', $this->key));
        Clock::waitUntil(fn () => $this->traces() !== [], 'the request to take the lock');
        $this->network()->cutAll();
        $request->result();
        $this->assertTaken();

        $this->network()->heal();

        $this->assertFreeSoon();
    }

    public function testTheDsnMayBeAFastCgiParameterAndIsForgottenWithTheRequest(): void
    {
        $this->fpm = new Fpm(['display_errors' => '1']);

        self::assertSame(1, $this->report(['DISTLOCK_DSN' => $this->redis->dsn()])->count);
        self::assertStringContainsString('ValueError', $this->fpm->request(self::fixture('report')));
    }

    /** @param array<string, string> $ini */
    private function startFpm(array $ini = []): void
    {
        $this->fpm = new Fpm($ini + ['distlock.dsn' => $this->store()->faultyDsn()]);
    }

    private function endRequestWith(string $way, string $key): string
    {
        return $this->fpm->request(self::fixture('way-out'), ['KEY' => $key, 'WAY' => $way]);
    }

    /** @param array<string, string> $parameters */
    private function report(array $parameters = []): stdClass
    {
        $body = $this->fpm->request(self::fixture('report'), $parameters);

        return json_decode($body) ?? self::fail($body);
    }
}
