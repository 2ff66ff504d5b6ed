<?php

declare(strict_types=1);

namespace DistLock\Torture\History;

/** What was found once the faults had ended. */
final class Aftermath
{
    /**
     * @param array<string, int> $lostUpdates for each key's counter
     * @param list<string> $blockedKeys those that were still taken a lease later
     * @param list<string> $leftNames what the store kept that it should have dropped
     * @param array<string, Footprint> $footprints what each surviving worker has opened since it began to lock
     * @param Footprint $allowance the most that the store's page allows
     * @param list<string> $breakdowns what each worker that died by itself, or got stuck, last said
     */
    public function __construct(
        public readonly array $lostUpdates = [],
        public readonly array $blockedKeys = [],
        public readonly array $leftNames = [],
        public readonly array $footprints = [],
        public readonly Footprint $allowance = new Footprint(0, 0),
        public readonly array $breakdowns = [],
    ) {
    }
}
