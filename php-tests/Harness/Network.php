<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use DistLock\Support\FaultProxy;

/**
 * The proxies in front of a store's servers, as one: an order goes to each, and counts are added up.
 *
 * @mixin FaultProxy
 */
final class Network
{
    /** @param list<FaultProxy> $proxies */
    public function __construct(private readonly array $proxies)
    {
    }

    /** @param array<mixed> $arguments */
    public function __call(string $method, array $arguments): int
    {
        return array_sum(array_map(fn (FaultProxy $proxy) => (int) $proxy->$method(...$arguments), $this->proxies));
    }
}
