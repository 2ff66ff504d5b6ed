<?php

declare(strict_types=1);

namespace DistLock\Bridge\Testing;

/**
 * What the locks of one FakeLockFactory have in common.
 *
 * @internal
 */
final class FakeStore
{
    /** @var array<string, bool> */
    public array $busy = [];
    /** @var array<string, true> */
    public array $lost = [];
    public bool $isDown = false;
    /** @var list<string> */
    public array $acquired = [];
    /** @var array<string, list<array{mode: 'exclusive'|'shared'|'permit', section: bool, fence: positive-int}>> */
    public array $entries = [];

    /** @param 'exclusive'|'shared'|'permit' $mode */
    public function enter(string $key, string $mode, bool $section): void
    {
        $this->acquired[] = $key;
        $reentered = $mode === 'permit' ? null : $this->entries[$key][0]['fence'] ?? null;
        $fence = $reentered ?? count($this->acquired);
        $this->entries[$key][] = ['mode' => $mode, 'section' => $section, 'fence' => $fence];
    }

    public function leave(string $key, int $position): void
    {
        $entries = $this->entries[$key] ?? [];
        unset($entries[$position]);
        $this->entries[$key] = array_values($entries);
        if ($entries === []) {
            unset($this->entries[$key], $this->lost[$key]);
        }
    }

    /** The position of the latest such entry. */
    public function find(string $key, string $mode, bool $section): ?int
    {
        $isIt = static fn (array $entry): bool => $entry['mode'] === $mode && $entry['section'] === $section;

        return array_key_last(array_filter($this->entries[$key] ?? [], $isIt));
    }

    /** @return 'exclusive'|'shared'|'permit'|null */
    public function mode(string $key): ?string
    {
        return $this->entries[$key][0]['mode'] ?? null;
    }

    /** @return int<0, max> */
    public function depth(string $key): int
    {
        return count($this->entries[$key] ?? []);
    }

    public function isBusy(string $key): bool
    {
        return $this->busy[$key] ?? false;
    }

    public function isLost(string $key): bool
    {
        return isset($this->lost[$key], $this->entries[$key]);
    }
}
