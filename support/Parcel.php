<?php

declare(strict_types=1);

namespace DistLock\Support;

/** A value as one word, for another process of this program. */
final class Parcel
{
    public static function wrap(mixed $value): string
    {
        return base64_encode(serialize($value));
    }

    public static function unwrap(string $word): mixed
    {
        return unserialize(base64_decode($word));
    }
}
