<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock\Support\Clock;
use DistLock\Tests\Harness\Channel;
use DomainException;
use Fiber;
use stdClass;

/** Every way out of a section, a Fiber or a script frees the key. */
trait Release
{
    public function testASectionThatReturnsReleasesAndItsResultIsPassedOn(): void
    {
        $result = new stdClass();

        self::assertSame($result, $this->lock()->synchronized(fn () => $result));
        $this->assertFree();
    }

    public function testASectionThatThrowsReleasesAndTheSameObjectIsRethrown(): void
    {
        $failure = new DomainException();

        $caught = self::assertThrows($failure::class, fn () => $this->lock()->synchronized(fn () => throw $failure));

        self::assertSame($failure, $caught);
        self::assertNull($caught->getPrevious());
        $this->assertFree();
    }

    public function testAFiberDestroyedInsideASectionReleases(): void
    {
        $fiber = new Fiber(fn () => $this->lock()->synchronized(fn () => Fiber::suspend()));
        $fiber->start();
        $this->assertTaken();

        unset($fiber);

        $this->assertFree();
    }

    public function testAFiberThatEndsReleasesWhatItAcquired(): void
    {
        $fiber = new Fiber(fn () => $this->lock()->acquire());
        $fiber->start();

        $this->assertFree();
    }

    /** @dataProvider \DistLock\Tests\Harness\WaysOut::all */
    public function testTheKeyIsFreeAndTheExitStatusKeptAfterAScriptEndsWith(string $way, int $status): void
    {
        $ini = ['distlock.dsn' => $this->store()->dsn()];

        $script = self::script('way-out', ['KEY' => $this->key, 'WAY' => $way], $ini);

        // max_execution_time counts CPU time, which passes slowly on a loaded machine.
        self::assertSame($status, $script->wait(45.0), $script->output());
        self::assertStringStartsWith('held by', $script->output());
        $this->assertFree();
    }

    public function testCleanUpAgainstAFrozenStoreEndsInTimeAndKeepsTheExitStatus(): void
    {
        $this->beImpatient();
        $script = $this->fork(function (Channel $test): never {
            // Many holds must not cost a timeout each.
            foreach (range(1, 10) as $number) {
                $this->lock(key: "$this->key-$number")->acquire();
            }
            $test->send();
            $test->receive();
            exit(3);
        });
        $script->receive();
        $this->store()->freeze();

        $script->send();

        self::assertSame(3, self::assertEndsWithin(self::TIMEOUT, $script->wait(...)));
    }

    public function testExitFromASectionWhoseHoldIsLostKeepsTheExitStatus(): void
    {
        $script = $this->fork(fn () => $this->lock()->synchronized(function (): never {
            $this->store()->wipe();
            exit(3);
        }));

        self::assertSame(3, $script->wait());
    }

    public function testAKilledHoldersKeyGoesToAWaiterWithinALease(): void
    {
        $holder = $this->holder($this->lock($this->lease));
        $waiter = $this->waiter();
        Clock::sleep($this->lease);

        $killed = Clock::now();
        $holder->kill();

        $grant = self::assertEndsWithin($this->lease, $waiter->result(...));
        self::assertGreaterThan($killed, $grant->at);
    }
}
