<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use DistLock\Support\Process;
use DistLock\Tests\Harness\TestCase;

/** The stub file, which editors and type checkers read, says what the extension does. */
final class StubTest extends TestCase
{
    public function testTheStubDeclaresExactlyWhatReflectionShows(): void
    {
        $stub = dirname(__DIR__, 2) . '/stubs/distlock.stub.php';

        $declared = self::outputOf(new Process([PHP_BINARY, '-n', self::fixture('describe-api'), $stub]));

        self::assertStringContainsString('"DistLock::synchronized"', $declared);
        self::assertSame($declared, self::outputOf(self::script('describe-api')));
    }
}
