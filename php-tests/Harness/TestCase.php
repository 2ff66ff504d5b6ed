<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

use Closure;
use DistLock;
use DistLock\Support\Clock;
use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Support\TempDir;
use Fiber;
use Throwable;

/** Starts each test from the default settings, and ends whatever it leaves running. */
abstract class TestCase extends \PHPUnit\Framework\TestCase
{
    /** What a loaded machine may add to a promised deadline. */
    protected const SLACK = 1.0;

    /** distlock.timeout after beImpatient(). */
    protected const TIMEOUT = 0.4;

    /** @var list<Fork> */
    private array $forks = [];
    private TempDir $logDirectory;

    protected function setUp(): void
    {
        foreach (array_keys((array) ini_get_all('distlock')) as $setting) {
            $this->iniSet($setting, '');
        }
    }

    protected function tearDown(): void
    {
        foreach ($this->forks as $fork) {
            $fork->kill();
        }
        $this->forks = [];
        DistLock::reset();
    }

    /** For tests that wait for a store to time out. It applies to locks made from now on. */
    protected function beImpatient(): void
    {
        ini_set('distlock.timeout', (string) self::TIMEOUT);
    }

    /** From now on, what this process and its forks log goes to log(). */
    protected function captureLog(): void
    {
        $this->logDirectory = new TempDir();
        touch($file = "{$this->logDirectory->path}/log");
        $this->iniSet('error_log', $file);
    }

    /** @return list<string> */
    protected function log(): array
    {
        return file("{$this->logDirectory->path}/log", FILE_IGNORE_NEW_LINES);
    }

    /** @param Closure(Channel): mixed $body */
    protected function fork(Closure $body): Fork
    {
        return $this->forks[] = new Fork($body);
    }

    /**
     * Runs $body in another process, to its end.
     *
     * @template T
     * @param Closure(): T $body
     * @return T
     */
    protected function elsewhere(Closure $body): mixed
    {
        return $this->fork(fn () => $body())->result();
    }

    /**
     * Starts a script of php-tests/fixtures in a new PHP.
     *
     * @param array<string, string> $environment
     * @param array<string, string> $ini
     */
    protected static function script(string $name, array $environment = [], array $ini = []): Process
    {
        return new Process(Php::command([self::fixture($name)], $ini, ['pcntl', 'posix']), $environment);
    }

    protected static function fixture(string $name): string
    {
        return dirname(__DIR__) . "/fixtures/$name.php";
    }

    protected static function outputOf(Process $process): string
    {
        self::assertSame(0, $process->wait(), $process->output());

        return $process->output();
    }

    /**
     * @template T of Throwable
     * @param class-string<T> $class
     * @return T
     */
    protected static function assertThrows(string $class, callable $action, string $inMessage = ''): Throwable
    {
        try {
            $action();
        } catch (Throwable $thrown) {
            self::assertSame($class, $thrown::class, (string) $thrown);
            if ($inMessage !== '') {
                self::assertStringContainsString($inMessage, $thrown->getMessage());
            }

            return $thrown;
        }
        self::fail("No $class was thrown");
    }

    /**
     * @template T
     * @param callable(): T $action
     * @return T
     */
    protected static function assertEndsWithin(float $seconds, callable $action): mixed
    {
        $start = Clock::now();
        $result = $action();
        self::assertLessThan($seconds + self::SLACK, Clock::now() - $start, "It should take at most $seconds s");

        return $result;
    }

    /** @param callable(): bool $condition */
    protected static function assertWithin(float $seconds, callable $condition, string $what): void
    {
        self::assertEndsWithin($seconds, fn () => Clock::waitUntil($condition, $what, $seconds + self::SLACK));
    }

    /** @param list<int|float> $values */
    protected static function assertRising(array $values): void
    {
        $rising = array_unique($values, SORT_REGULAR);
        sort($rising);
        self::assertSame($rising, $values, 'Each value should be larger than the one before');
    }

    /** A section that must not be reached. */
    protected static function neverRuns(): Closure
    {
        return static fn () => self::fail('The section ran');
    }

    /**
     * @template T
     * @param callable(): T $body
     * @return T
     */
    protected static function inFiber(callable $body): mixed
    {
        $fiber = new Fiber($body);
        $fiber->start();

        return $fiber->getReturn();
    }

    /**
     * @param list<string> $values
     * @return array<string, array{string}> a data set for each value, named after it
     */
    protected static function cases(array $values): array
    {
        return array_combine($values, array_map(fn (string $value) => [$value], $values));
    }
}
