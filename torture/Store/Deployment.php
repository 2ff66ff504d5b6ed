<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use Closure;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\SqlBackend;
use DistLock\Torture\Fault\Fault;
use DistLock\Torture\Fault\LinkFaults;
use DistLock\Torture\History\Footprint;
use DistLock\Torture\History\Kind;
use DistLock\Torture\Worker\ExtensionLocker;
use DistLock\Torture\Worker\Locker;
use RuntimeException;

/** A running store, with what its page promises and the faults that stay inside those promises. */
abstract class Deployment
{
    /** PHP's thread and the watchdog each have a runtime, with an epoll, its copy and an eventfd. */
    protected const DESCRIPTORS_PER_RUNTIME = 3;
    private const CONNECTIONS_PER_SERVER = 3;

    protected function __construct(public readonly Backend $backend, public readonly float $lease)
    {
    }

    /** @return list<Kind> */
    abstract public function kinds(): array;

    /** @return list<Fault> */
    abstract public function serverFaults(): array;

    /** @return list<Fault> */
    public function linkFaults(): array
    {
        return LinkFaults::of($this->backend->network()->proxies, $this->lease);
    }

    public function locker(string $dsn): Locker
    {
        return new ExtensionLocker($dsn, $this->lease);
    }

    /** Waits until the store can bear the next fault. */
    public function awaitHealth(): void
    {
    }

    /** How long the dead can keep a key from the living. */
    public function freeAfter(): float
    {
        return $this->lease;
    }

    /** @return list<string> what should be gone once nobody locks */
    public function leftNames(): array
    {
        return self::leftOn($this->backend);
    }

    /** What the extension may keep open in a process. */
    public function allowance(): Footprint
    {
        $connections = self::CONNECTIONS_PER_SERVER * count($this->backend->network()->proxies);

        return new Footprint(1, 2 * self::DESCRIPTORS_PER_RUNTIME + $connections);
    }

    /** @return list<string> all but the fences, which stay, and expired rows, which a later sweep deletes */
    protected static function leftOn(Backend $servers): array
    {
        $names = $servers instanceof SqlBackend ? $servers->liveNames() : $servers->storedNames();

        return array_values(preg_grep('/[:.]fence$/', $names, PREG_GREP_INVERT) ?: []);
    }

    /** @return list<Fault> */
    protected static function outagesOf(Backend $servers, string $name): array
    {
        return [
            Fault::between("freeze $name", $servers->freeze(...), $servers->resume(...)),
            Fault::between("kill $name", $servers->crash(...), $servers->recover(...)),
        ];
    }

    /** @param Closure(): bool $condition may throw while servers change roles and drop their clients */
    protected static function await(Closure $condition, string $what): void
    {
        Clock::waitUntil(static function () use ($condition): bool {
            Clock::sleep(0.05);
            try {
                return $condition();
            } catch (RuntimeException) {
                return false;
            }
        }, $what, 90.0);
    }
}
