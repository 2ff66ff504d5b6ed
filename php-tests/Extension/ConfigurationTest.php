<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use Closure;
use DistLock;
use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Tests\Harness\Grant;
use DistLock\Tests\Harness\RedisCase;
use DistLock\TimeoutException;
use ValueError;

/** Where the DSN and the defaults come from. */
final class ConfigurationTest extends RedisCase
{
    public function testWithoutADsnTheConstructorShowsTheLineToAdd(): void
    {
        $error = self::assertThrows(ValueError::class, fn () => new DistLock('key'), 'php.ini');

        self::assertMatchesRegularExpression('/distlock\.dsn ?= ?"?redis:/', $error->getMessage());
    }

    public function testPhpIniAloneIsEnough(): void
    {
        $file = "{$this->redis->directory->path}/php.ini";
        file_put_contents($file, 'extension=' . Php::extension() . "\ndistlock.dsn=\"{$this->redis->dsn()}\"\n");
        $php = new Process([PHP_BINARY, '-c', $file, self::fixture('report')], ['PHP_INI_SCAN_DIR' => '/dev/null']);

        self::assertEqualsWithDelta(10, json_decode(self::outputOf($php))->remaining, self::SLACK);
    }

    public function testTheEnvironmentAloneIsEnough(): void
    {
        $php = self::script('report', ['DISTLOCK_DSN' => $this->redis->dsn()], ['variables_order' => 'GP']);

        self::assertSame(1, json_decode(self::outputOf($php))->count);
    }

    /** @return array<string, array{Closure(string): mixed}> */
    public static function sourcesOfADsn(): array
    {
        return [
            'ini_set()' => [static fn (string $dsn) => ini_set('distlock.dsn', $dsn)],
            'putenv()' => [static fn (string $dsn) => putenv("DISTLOCK_DSN=$dsn")],
            '$_ENV' => [static fn (string $dsn) => $_ENV['DISTLOCK_DSN'] = $dsn],
            '$_SERVER' => [static fn (string $dsn) => $_SERVER['DISTLOCK_DSN'] = $dsn],
        ];
    }

    /** @dataProvider sourcesOfADsn */
    public function testEachNewLockReadsTheDsnFrom(Closure $setDsn): void
    {
        $this->lock()->acquire();

        $granted = $this->elsewhere(fn () => array_map(function (int $database) use ($setDsn): bool {
            $setDsn($this->redis->dsn() . "/$database");

            return (new DistLock($this->key))->tryAcquire();
        }, [0, 1]));

        self::assertSame([false, true], $granted);
    }

    public function testTheArgumentBeatsTheSettingWhichBeatsTheEnvironment(): void
    {
        $this->elsewhere(function (): void {
            putenv('DISTLOCK_DSN=' . $this->redis->dsn() . '?prefix=environment:');
            ini_set('distlock.dsn', $this->redis->dsn() . '?prefix=setting:');
            (new DistLock('key'))->acquire();
            (new DistLock('key', dsn: $this->redis->dsn() . '?prefix=argument:'))->acquire();
        });

        $prefixes = array_map(fn (string $name) => strstr($name, ':', true), $this->store()->storedNames());
        self::assertEqualsCanonicalizing(['argument', 'setting'], array_unique($prefixes));
    }

    public function testADsnVariableThatIsNotAStringIsNoDsn(): void
    {
        $message = $this->elsewhere(function (): string {
            $_SERVER['DISTLOCK_DSN'] = ['redis'];
            $_ENV = 5;

            return self::assertThrows(ValueError::class, fn () => new DistLock('key'))->getMessage();
        });

        self::assertStringContainsString('DISTLOCK_DSN', $message);
    }

    /** @return list<array{string, float}> */
    public static function durations(): array
    {
        return [['', 10], ['20', 20], ['2.5', 2.5], ['9s', 9], ['4500ms', 4.5], ['2m', 120], ['1h', 3600], [' 7 ', 7]];
    }

    /** @dataProvider durations */
    public function testTheDefaultLeaseIsReadAsADuration(string $setting, float $seconds): void
    {
        ini_set('distlock.ttl', $setting);

        $remaining = Grant::of(new DistLock($this->key, dsn: $this->redis->dsn()))->remaining;

        self::assertLessThanOrEqual($seconds, $remaining);
        self::assertGreaterThan(0.85 * $seconds, $remaining);
    }

    public function testTheDefaultWaitComesFromItsSettingAndMayBeUnlimited(): void
    {
        $holder = $this->holder();
        ini_set('distlock.wait', 'INF');
        $waiter = $this->waiter(new DistLock($this->key, dsn: $this->redis->dsn()));
        ini_set('distlock.wait', '200ms');
        $acquire = (new DistLock($this->key, dsn: $this->redis->dsn()))->acquire(...);

        self::assertEndsWithin(0.2, fn () => self::assertThrows(TimeoutException::class, $acquire));

        self::assertGreaterThan($holder->finish()->fence, $waiter->result()->fence);
    }

    /** @return iterable<string, array{string, string}> */
    public static function badSettings(): iterable
    {
        $values = [
            'distlock.ttl' => ['soon', '0', '-1', '10ms', 'INF', 'NAN', '5 days', '1,5'],
            'distlock.wait' => ['never', '-1', 'NAN'],
            'distlock.timeout' => ['quick', '0', '-1', 'INF'],
        ];
        foreach ($values as $name => $list) {
            foreach ($list as $value) {
                yield "$name=$value" => [$name, $value];
            }
        }
    }

    /** @dataProvider badSettings */
    public function testABadSettingIsNamedByTheConstructor(string $name, string $value): void
    {
        ini_set($name, $value);

        self::assertThrows(ValueError::class, fn () => new DistLock('key', dsn: $this->redis->dsn()), $name);
    }

    public function testAnUnknownUnitIsNotCalledOutOfRange(): void
    {
        ini_set('distlock.ttl', '30sec');

        self::assertThrows(ValueError::class, fn () => new DistLock('key', dsn: $this->redis->dsn()), '500ms, 2m');
    }

    /**
     * @testWith ["redis://:pass&word@redis.test"]
     *           ["quorum(redis://a.test redis://b.test redis://c.test)"]
     */
    public function testWhatPhpIniLeavesOfADsnWithoutQuotesIsNotTakenForAHost(string $dsn): void
    {
        $file = "{$this->redis->directory->path}/php.ini";
        file_put_contents($file, 'extension=' . Php::extension() . "\ndisplay_errors=1\ndistlock.dsn=$dsn\n");

        $php = new Process([PHP_BINARY, '-n', '-c', $file, '-r', 'new DistLock("key");']);

        self::assertSame(255, $php->wait());
        self::assertStringContainsString('put it in quotes', $php->output());
    }

    /** @return array<string, array{string, string}> */
    public static function badDsns(): array
    {
        return [
            'an unknown scheme' => ['memcached://ADDRESS', 'memcached'],
            'a login without a scheme' => ['user:secret@ADDRESS', 'scheme://'],
            'a list of URLs' => ['redlock://redis://a,redis://b,redis://c', 'lists URLs'],
            'a quorum of two in capitals' => ['QUORUM(redis://a redis://b)', 'at least three'],
            'no host' => ['redis://', 'host'],
            'a bad port' => ['redis://127.0.0.1:99999', 'port'],
            'a bad database' => ['redis://ADDRESS/first', 'database'],
            'an unknown option' => ['redis://ADDRESS?colour=red', 'colour'],
            'a bad timeout' => ['redis://ADDRESS?timeout=soon', 'timeout'],
        ];
    }

    /** @dataProvider badDsns */
    public function testABadDsnIsRefusedWithItsCause(string $dsn, string $cause): void
    {
        $dsn = str_replace('ADDRESS', "127.0.0.1:{$this->redis->port}", $dsn);

        self::assertThrows(ValueError::class, fn () => new DistLock('key', dsn: $dsn), $cause);
    }
}
