<?php

declare(strict_types=1);

namespace DistLock\Tests\Model\Rules;

use Closure;
use DistLock\Tests\Model\Modes;
use PHPUnit\Framework\Assert;

/** Every grant so far, in order. One without entries has been released. */
final class Holds
{
    /** @var list<Hold> */
    private array $history = [];

    public function add(Hold $hold): Hold
    {
        return $this->history[] = $hold;
    }

    /**
     * @param Closure(Hold): bool $isWanted
     * @return list<Hold> those that are not released, latest first
     */
    public function where(Closure $isWanted): array
    {
        return array_reverse(array_filter($this->history, fn (Hold $it) => $it->entries && $isWanted($it)));
    }

    /** @return list<Hold> what the store has */
    public function on(string ...$keys): array
    {
        return $this->where(fn (Hold $it) => in_array($it->key, $keys, true) && !$it->isGone);
    }

    /** @param list<Hold> $holds */
    public static function admit(string|int $mode, array $holds): bool
    {
        return Modes::agree([$mode, ...array_map(fn (Hold $it) => $it->mode(), $holds)]);
    }

    /** A hold keeps its fence, and a later grant of its key has a larger one. */
    public function checkFence(Hold $hold, mixed $fence): void
    {
        Assert::assertIsInt($fence);
        Assert::assertSame($hold->fence ??= $fence, $fence, 'The fence changed');
        $before = 0;
        foreach ($this->history as $grant) {
            if ($grant->key === $hold->key && $grant->fence !== null) {
                Assert::assertTrue($grant->fence > $before, "The fence $grant->fence came after $before");
                $before = $grant->fence;
            }
        }
    }
}
