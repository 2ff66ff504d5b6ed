<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Rules;

use DistLock;
use DistLock\Lease;
use DistLock\LockException;
use DistLock\StoreException;
use DistLock\Support\Clock;
use DistLock\Tests\Harness\Channel;
use Fiber;

/** Makes the calls that its process is sent, and answers with each one's result or the class of its exception. */
final class Actor
{
    /** @var array<int, Fiber> */
    private array $fibers = [];
    /** @var array<string, Lease> kept, since an object remembers what it last did */
    private array $leases = [];

    public function __construct(private readonly string $dsn, private readonly float $ttl)
    {
    }

    public function serve(Channel $test): void
    {
        while ($call = $test->receive()) {
            if ($call->method === 'destroyFiber') {
                unset($this->fibers[$call->fiber]);
                $test->send();
            } else {
                $test->send($this->fiber($call->fiber)->resume($call));
            }
        }
    }

    private function fiber(int $number): Fiber
    {
        if (!isset($this->fibers[$number])) {
            $this->fibers[$number] = new Fiber($this->obey(...));
            $this->fibers[$number]->start(null);
        }

        return $this->fibers[$number];
    }

    /** Also the body of a section, so that later calls run inside it. */
    private function obey(mixed $outcome): string
    {
        while (($call = Fiber::suspend($outcome))->method !== 'endSection') {
            try {
                $outcome = $this->perform($call);
            } catch (LockException $error) {
                $outcome = $error instanceof StoreException ? $error->getMessage() : $error::class;
            }
        }

        return 'left';
    }

    private function perform(Call $call): mixed
    {
        if ($call->method === 'reset') {
            return DistLock::reset();
        }
        $object = $this->objectOf($call);

        return match ($call->method) {
            'synchronized', 'trySynchronized' => $object->{$call->method}(fn () => $this->obey('entered')),
            'takeOver' => $object->synchronized(fn () => $object->fence()),
            'runOut' => self::runOut($object),
            default => $object->{$call->method}(...$call->arguments),
        };
    }

    private function objectOf(Call $call): DistLock|Lease
    {
        $key = $call->keys[0];
        $terms = ['ttl' => $this->ttl, 'wait' => 0.0, 'dsn' => $this->dsn, 'interrupt' => false];

        return match ($call->kind) {
            'exclusive' => new DistLock($call->keys, ...$terms),
            'shared' => DistLock::shared($key, ...$terms),
            'permit' => DistLock::semaphore($key, $call->permits, ...$terms),
            'lease' => $this->leases["$key $call->leaseOwner $call->fiber"]
                ??= new Lease($key, $this->ttl, $call->leaseOwner, $this->dsn),
        };
    }

    private static function runOut(Lease $lease): bool
    {
        $wasHeld = $lease->extend(0.05);
        Clock::waitUntil(fn () => !$lease->isHeld(), 'the lease to run out');

        return $wasHeld;
    }
}
