<?php

declare(strict_types=1);

namespace DistLock\Torture;

use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Torture\History\Aftermath;
use DistLock\Torture\History\FencedCounter;
use DistLock\Torture\History\Footprint;
use DistLock\Torture\History\Kind;
use DistLock\Torture\Store\Deployment;
use DistLock\Torture\Worker\Crew;
use DistLock\Torture\Worker\Hold;

/** Ends the run, and looks at what it left. A slow machine only gives the store more time. */
final class Inquest
{
    /** A waiter notices an expiry within this time. */
    private const NOTICE = 0.15;
    /** Receipts and places in a queue expire well within this time. */
    private const PATIENCE = 15.0;

    public function __construct(
        private readonly Deployment $store,
        private readonly Crew $crew,
        private readonly string $directory,
    ) {
    }

    public function hold(): Aftermath
    {
        $this->crew->stop();
        $this->store->backend->recover();
        $this->crew->awaitIdleness();
        // Once the servers have answered this, they have read the last requests of the dead.
        $this->store->leftNames();
        Clock::sleep($this->store->freeAfter());
        $blocked = array_values(array_filter(Crew::keys(), fn (string $key): bool => !$this->isObtainable($key)));
        $this->crew->awaitRecovery();

        $deadline = Clock::now() + self::PATIENCE;
        while (!$this->isTidy() && Clock::now() < $deadline) {
            Clock::sleep(0.1);
        }
        $lostUpdates = fn (string $key): int => (new FencedCounter($this->directory, $key))->lostUpdates();

        return new Aftermath(
            array_combine(Crew::keys(), array_map($lostUpdates, Crew::keys())),
            $blocked,
            $this->store->leftNames(),
            $this->crew->footprints(),
            $this->store->allowance(),
            $this->crew->breakdowns(),
        );
    }

    private function isObtainable(string $key, int $triesLeft = 3): bool
    {
        $wasGranted = false;
        $note = static function (Hold $_hold) use (&$wasGranted): void {
            $wasGranted = true;
        };
        try {
            $this->store->locker($this->store->backend->dsn())->run(Kind::Exclusive, [$key], self::NOTICE, $note);

            return $wasGranted;
        } catch (StoreException) {
            // A starved server says nothing about the key, and this attempt may now have it.
            Clock::sleep($this->store->freeAfter());

            return $triesLeft > 0 && $this->isObtainable($key, $triesLeft - 1);
        }
    }

    private function isTidy(): bool
    {
        $isTooBig = fn (Footprint $footprint): bool => $footprint->exceeds($this->store->allowance());

        return $this->store->leftNames() === [] && array_filter($this->crew->footprints(), $isTooBig) === [];
    }
}
