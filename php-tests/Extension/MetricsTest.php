<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\Fpm;
use DistLock\Support\TempDir;
use DistLock\Tests\Harness\RedisCase;

final class MetricsTest extends RedisCase
{
    private const EXAMPLES = __DIR__ . '/../../examples';

    /** @group fpm */
    public function testOneScrapeCountsEveryWorkerOfAPoolAlsoThoseThatWereKilled(): void
    {
        $fpm = new Fpm(['distlock.dsn' => $this->redis->dsn()], workers: 3);
        $take = fn ($key, $wait) => $fpm->request(self::fixture('take'), ['KEY' => $key, 'WAIT' => $wait]);
        $scrape = fn () => self::parse($fpm->request(realpath(self::EXAMPLES . '/metrics.php')));
        $holder = $this->holder();
        $waiters = array_map(fn () => $this->queued(fn () => $take($this->key, '15')), [1, 2]);
        self::assertWithin(0, fn () => $scrape()['waiters'] === 2.0, 'both waiters to show');

        [$first] = $this->redis->call('ZRANGE', $this->store()->storedName('queue', $this->key), '0', '0');
        self::killWorker((int) explode(' ', $first)[1]);
        self::assertWithin(0, fn () => $scrape()['waiters'] === 1.0, 'the killed waiter to go');
        $holder->finish();
        self::killWorker((int) $waiters[1]->result());
        self::assertWithin(0, fn () => $scrape()['grants_total'] === 1.0, 'the dead worker\'s grant');
        $take('free', '0');

        $metrics = $scrape();
        self::assertSame([0.0, 2.0], [$metrics['waiters'], $metrics['grants_total']]);
        self::assertSame(2.0, $metrics['wait_duration_seconds_bucket{le="60"}']);
        $fpm->stop();
    }

    public function testEachOutcomeIsCountedOnceAndNoKeyIsALabel(): void
    {
        $before = self::parse(DistLock::metrics());
        $this->holder();
        $this->lock()->tryAcquire();
        $this->lock()->tryAcquire(0.11);
        $own = $this->lock($this->lease, key: 'own');
        $own->acquire();
        $own->acquire();
        self::inFiber($own->tryAcquire(...));
        self::assertIsRenewed($own);
        $this->store()->wipe();
        self::assertLostWithin($this->lease, $own);
        $this->network()->cutAll();
        self::assertThrows(StoreException::class, $this->faultyLock()->tryAcquire(...));

        $after = self::parse(DistLock::metrics());
        $rise = fn (string $name) => $after[$name] - $before[$name];
        foreach (['busy', 'timeout', 'deadlock', 'store'] as $reason) {
            self::assertSame(1.0, $rise("acquire_failures_total{reason=\"$reason\"}"), $reason);
        }
        $names = ['grants_total', 'lost_total', 'store_errors_total', 'wait_duration_seconds_count'];
        self::assertSame([2.0, 1.0, 1.0, 4.0, 1.0], array_map($rise, [...$names, 'hold_duration_seconds_count']));
        self::assertGreaterThanOrEqual(2.0, $rise('renewals_total'));
        self::assertGreaterThan(0.11, $rise('wait_duration_seconds_sum'));
        self::assertLessThan(4.0, $rise('wait_duration_seconds_bucket{le="0.1"}'));
        self::assertStringNotContainsString($this->key, DistLock::metrics());
    }

    public function testPromtoolAcceptsTheMetricsAndTheExampleRulesWhichUseOnlyThem(): void
    {
        $directory = new TempDir();
        file_put_contents("$directory->path/metrics", DistLock::metrics());
        $rules = self::EXAMPLES . '/alerts.yml';

        foreach (["metrics < $directory->path/metrics", 'rules ' . escapeshellarg($rules)] as $check) {
            exec("promtool check $check 2>&1", $output, $status);
            self::assertSame(0, $status, implode("\n", $output));
        }
        self::assertGreaterThan(0, preg_match_all('/\block_\w+/', file_get_contents($rules), $names));
        array_map(fn (string $name) => self::assertStringContainsString("\n$name", DistLock::metrics()), $names[0]);
    }

    /** @return array<string, float> by name, without "lock_" */
    private static function parse(string $text): array
    {
        preg_match_all('/^lock_(\S+) (\S+)$/m', $text, $samples);

        return array_combine($samples[1], array_map(floatval(...), $samples[2]));
    }

    /** Until it is gone, it could still accept a request. */
    private static function killWorker(int $pid): void
    {
        // A reply that is no number gives 0, which would kill the whole process group.
        self::assertGreaterThan(1, $pid);
        posix_kill($pid, SIGKILL);
        self::assertWithin(5.0, fn () => !posix_kill($pid, 0), 'the worker to die');
    }
}
