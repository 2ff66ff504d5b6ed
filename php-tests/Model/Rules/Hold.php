<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Rules;

/** One grant of a key. */
final class Hold
{
    /** @var list<string> for each entry, "section" or the kind of lock whose acquire() it was */
    public array $entries = [];
    public ?int $fence = null;
    /** It was ended from outside. Its owner may learn of that at any moment. */
    public bool $isGone = false;
    public bool $isKnownGone = false;

    /** @param int|null $process none for a Lease */
    public function __construct(
        public readonly string $key,
        public readonly string $owner,
        public readonly string $kind,
        public readonly ?int $permits = null,
        public readonly ?int $process = null,
    ) {
    }

    public function mode(): string|int
    {
        return $this->permits ?? $this->kind;
    }
}
