<?php

declare(strict_types=1);

namespace DistLock\Bench;

use UnderflowException;

final class Statistics
{
    /** @param list<float> $values */
    public static function median(array $values): float
    {
        return self::percentile($values, 50);
    }

    /**
     * By nearest rank, so the result is always one of the values.
     *
     * @param list<float> $values
     */
    public static function percentile(array $values, int $percent): float
    {
        sort($values);

        return $values[(int) ceil(count($values) * $percent / 100) - 1] ?? throw new UnderflowException('No samples');
    }

    /**
     * Jain's index: 1 when all shares are equal, 1/n when one has everything.
     *
     * @param list<int> $shares
     */
    public static function fairness(array $shares): float
    {
        $squares = array_map(static fn (int $share): int => $share * $share, $shares);

        return fdiv(array_sum($shares) ** 2, count($shares) * array_sum($squares));
    }
}
