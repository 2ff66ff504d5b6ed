<?php

declare(strict_types=1);

namespace DistLock\Torture\Fault;

use Closure;
use DistLock\Support\FaultProxy;
use DistLock\Torture\Dice;

/** What can happen between the workers and the servers. */
final class LinkFaults
{
    /** How many connections a one-off fault strikes at each server. */
    private const STRIKES = 4;

    /**
     * @param list<FaultProxy> $proxies
     * @return list<Fault>
     */
    public static function of(array $proxies, float $lease): array
    {
        $heal = static fn (FaultProxy $proxy) => $proxy->heal();
        $silence = static fn (FaultProxy $proxy) => $proxy->blackHoleAll();
        $onAll = static fn (string $name, Closure $begin): Fault => self::onAll($name, $proxies, $begin);

        return [
            $onAll('silence every link', $silence),
            Fault::onOneOf('silence the links to one server', static fn (): array => $proxies, $silence, $heal),
            $onAll('silence the open connections', static fn (FaultProxy $proxy) => $proxy->blackHoleExisting()),
            $onAll('cut every link', static fn (FaultProxy $proxy) => $proxy->cutAll()),
            $onAll('delay replies', static function (FaultProxy $proxy, Dice $dice) use ($lease): void {
                $proxy->delayReplies($lease * $dice->pick([0.01, 0.1, 0.3, 0.6]));
            }),
            $onAll('drop replies', static function (FaultProxy $proxy, Dice $dice): void {
                for ($count = 0; $count < self::STRIKES; $count++) {
                    $proxy->dropReplyTo('', cut: $dice->chance(0.5));
                }
            }),
            $onAll('deliver requests late', static function (FaultProxy $proxy, Dice $dice): void {
                for ($count = 0; $count < self::STRIKES; $count++) {
                    $proxy->holdBackRequest('', cut: $dice->chance(0.5));
                }
            }),
        ];
    }

    /**
     * @param list<FaultProxy> $proxies
     * @param Closure(FaultProxy, Dice): mixed $begin
     */
    private static function onAll(string $name, array $proxies, Closure $begin): Fault
    {
        return new Fault($name, static function (Dice $dice) use ($proxies, $begin): Closure {
            array_map(static fn (FaultProxy $proxy): mixed => $begin($proxy, $dice), $proxies);

            return static fn (): array => array_map(static function (FaultProxy $proxy): void {
                $proxy->heal();
                $proxy->deliverHeldBack(awaitsReplies: false);
            }, $proxies);
        });
    }
}
