<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\FaultProxy;

/**
 * The proxies in front of a store's servers, as one: an order goes to each, and counts are added up.
 *
 * @mixin FaultProxy
 */
class Network
{
    /**
     * @param list<FaultProxy> $proxies
     * @param bool $broadcast whether a request goes to every server, or to just one
     */
    public function __construct(public readonly array $proxies, private readonly bool $broadcast = false)
    {
    }

    /** How many one-off faults have yet to strike on the servers that a request goes to. */
    public function armedFaults(): int
    {
        $counts = array_map(fn (FaultProxy $proxy) => $proxy->armedFaults(), $this->proxies);

        return $this->broadcast ? max($counts) : min($counts);
    }

    /** @param array<mixed> $arguments */
    public function __call(string $method, array $arguments): int
    {
        return array_sum(array_map(fn (FaultProxy $proxy) => (int) $proxy->$method(...$arguments), $this->proxies));
    }
}
