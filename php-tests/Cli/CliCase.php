<?php

declare(strict_types=1);

namespace DistLock\Tests\Cli;

use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Tests\Harness\RedisCase;

/** Runs bin/distlock against a Redis of the test's own. */
abstract class CliCase extends RedisCase
{
    protected const TOOL = __DIR__ . '/../../bin/distlock';

    /** @return list<string> */
    protected static function commandLine(string ...$words): array
    {
        return Php::command([self::TOOL, ...$words], [], ['pcntl', 'posix']);
    }

    /** @param list<string> $command */
    protected function start(array $command): Process
    {
        return new Process($command, ['DISTLOCK_DSN' => $this->store()->dsn()]);
    }

    protected function tool(string ...$words): Process
    {
        return $this->start(self::commandLine(...$words));
    }

    /** @return string what the tool wrote */
    protected static function assertExits(int $status, Process $tool, string $inOutput = ''): string
    {
        self::assertSame($status, $tool->wait(30.0), $tool->output());
        self::assertStringContainsString($inOutput, $tool->output());

        return $tool->output();
    }
}
