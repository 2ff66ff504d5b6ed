<?php

declare(strict_types=1);

namespace DistLock\Bench\Process;

use Closure;
use DistLock\Bench\Contender\Contender;
use DistLock\Support\Clock;
use RuntimeException;
use Throwable;

/** Runs a job in fresh processes, so that no round inherits another's connections or heap. */
final class Workers
{
    private const TIMEOUT = 300;

    /**
     * @template T
     * @param Closure(int, float): T $job given the worker's number and the time at which all started
     * @return list<T>
     */
    public static function run(Contender $contender, int $count, Closure $job): array
    {
        $channels = [];
        try {
            for ($worker = 0; $worker < $count; $worker++) {
                [$parentEnd, $childEnd] = Channel::pair(self::TIMEOUT);
                $pid = pcntl_fork();
                if ($pid === -1) {
                    throw new RuntimeException('Cannot fork a worker');
                }
                if ($pid === 0) {
                    // While a worker holds the parent's ends, it cannot notice the parent's death.
                    unset($channels, $parentEnd);
                    try {
                        self::work($contender, $worker, $job, $childEnd);
                    } catch (Throwable $error) {
                        // The handlers further up are the parent's.
                        $childEnd->send(new Failure($error::class . ': ' . $error->getMessage()));
                        exit(1);
                    }
                }
                $channels[$pid] = $parentEnd;
                unset($childEnd);
            }
            // Two barriers keep start-up and reporting from taking CPU while others are timed.
            self::gather($channels);
            self::broadcast($channels, Clock::now());
            self::gather($channels);
            self::broadcast($channels, null);

            return self::gather($channels);
        } finally {
            $status = 0;
            foreach (array_keys($channels) as $pid) {
                posix_kill($pid, SIGKILL);
                // @mago-expect analysis:mixed-assignment (Mago's stub gives $status no type)
                pcntl_waitpid($pid, $status);
            }
        }
    }

    /**
     * @template T
     * @param Closure(int, float): T $job
     */
    private static function work(Contender $contender, int $worker, Closure $job, Channel $parent): never
    {
        // A child inherits its parent's random sequence.
        mt_srand();
        // A thousand lost holds would bury the report. They are counted, or thrown.
        ini_set('error_log', '/dev/null');
        $contender->connect();
        $contender->synchronized("warm-up:$worker", static fn (): bool => true);

        $parent->send();
        /** @var float $start */
        $start = $parent->receive();
        $result = $job($worker, $start);
        $parent->send();
        $parent->receive();
        $parent->send($result);
        // It waits to be killed: hundreds of PHPs take seconds to shut down.
        $parent->receive();
        exit(0);
    }

    /**
     * @param array<int, Channel> $channels
     * @return list<mixed>
     */
    private static function gather(array $channels): array
    {
        return array_map(static fn (Channel $channel): mixed => $channel->receive(), array_values($channels));
    }

    /** @param array<int, Channel> $channels */
    private static function broadcast(array $channels, mixed $value): void
    {
        foreach ($channels as $channel) {
            $channel->send($value);
        }
    }
}
