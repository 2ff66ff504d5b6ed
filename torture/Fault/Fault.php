<?php

declare(strict_types=1);

namespace DistLock\Torture\Fault;

use Closure;
use DistLock\Torture\Dice;

/** Something that goes wrong for a while. */
final class Fault
{
    /** @param Closure(Dice): (Closure(): mixed) $begin returns what ends the fault */
    public function __construct(public readonly string $name, public readonly Closure $begin)
    {
    }

    /**
     * @param Closure(): mixed $begin
     * @param Closure(): mixed $end
     */
    public static function between(string $name, Closure $begin, Closure $end): self
    {
        return new self($name, static function (Dice $_dice) use ($begin, $end): Closure {
            $begin();

            return $end;
        });
    }

    /**
     * @template T
     * @param Closure(): list<T> $candidates asked each time, since servers change roles
     * @param Closure(T): mixed $begin
     * @param Closure(T): mixed $end
     */
    public static function onOneOf(string $name, Closure $candidates, Closure $begin, Closure $end): self
    {
        return new self($name, static function (Dice $dice) use ($candidates, $begin, $end): Closure {
            $victim = $dice->pick($candidates());
            $begin($victim);

            return static fn (): mixed => $end($victim);
        });
    }
}
