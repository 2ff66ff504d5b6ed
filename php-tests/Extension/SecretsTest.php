<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use DistLock;
use DistLock\StoreException;
use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Support\RedisServer;
use DistLock\Tests\Harness\RedisCase;
use ValueError;

/** A DSN's password shows nowhere. */
final class SecretsTest extends RedisCase
{
    private const PASSWORD = 'hunter2hunter2';

    protected function setUp(): void
    {
        parent::setUp();
        $this->iniSet('zend.exception_ignore_args', '0');
        $this->iniSet('zend.exception_string_param_max_len', '1000');
    }

    /** @return array<string, array{string}> */
    public static function badDsns(): array
    {
        return self::cases([
            'unknown://user:PASSWORD@127.0.0.1',
            'user:PASSWORD@127.0.0.1',
            'redis://user:PASSWORD@127.0.0.1:port',
            'redis://user:PASSWORD',
            'redis://user:PASSWORD@',
            'redis://user:1/PASSWORD@127.0.0.1/database',
            'redis://user:1?PASSWORD@127.0.0.1?timeout=soon',
            'redis://user:PASSWORD@127.0.0.1?unknown=PASSWORD',
        ]);
    }

    /** @dataProvider badDsns */
    public function testNotInTheErrorOrTraceOfABadDsn(string $template): void
    {
        $dsn = str_replace('PASSWORD', self::PASSWORD, $template);

        $error = self::assertThrows(ValueError::class, fn () => new DistLock('key', dsn: $dsn));

        self::assertStringContainsString('SensitiveParameterValue', (string) $error);
        self::assertNoPasswordIn((string) $error);
    }

    public function testNotWhenTheServerRefusesItOrIsDown(): void
    {
        $acquire = $this->lockWithPassword()->acquire(...);

        self::assertNoPasswordIn((string) self::assertThrows(StoreException::class, $acquire, 'WRONGPASS'));
        $this->redis->kill();
        self::assertNoPasswordIn((string) self::assertThrows(StoreException::class, $acquire));
    }

    public function testNotWhenTheServerQuotesItBack(): void
    {
        // Redis lists the arguments of a command that it does not know.
        $server = RedisServer::start(['--rename-command', 'AUTH', '', '--rename-command', 'HELLO', '']);
        $lock = new DistLock('key', dsn: 'redis://:' . self::PASSWORD . "@127.0.0.1:$server->port");

        self::assertNoPasswordIn((string) self::assertThrows(StoreException::class, $lock->acquire(...)));
    }

    public function testNotInADumpOfTheLock(): void
    {
        $lock = $this->lockWithPassword();

        ob_start();
        var_dump($lock, (array) $lock);
        debug_zval_dump($lock);
        print_r($lock);
        var_export($lock);
        echo json_encode($lock);

        self::assertNoPasswordIn((string) ob_get_clean());
    }

    /** @return array<string, list<string>> */
    public static function reports(): array
    {
        return ['phpinfo()' => ['-r', 'phpinfo(INFO_MODULES);'], 'php --ri' => ['--ri', 'distlock']];
    }

    /** @dataProvider reports */
    public function testNotInTheSettingsShownBy(string ...$arguments): void
    {
        $ini = ['distlock.dsn' => $this->dsnAs('user:' . self::PASSWORD)];

        $output = self::outputOf(new Process(Php::command($arguments, $ini, [])));

        self::assertStringContainsString("127.0.0.1:{$this->redis->port}", $output);
        self::assertNoPasswordIn($output);
    }

    private function lockWithPassword(): DistLock
    {
        return $this->lock(dsn: $this->dsnAs('user:' . self::PASSWORD));
    }

    private static function assertNoPasswordIn(string $text): void
    {
        self::assertStringNotContainsString(self::PASSWORD, $text);
    }
}
