<?php

declare(strict_types=1);

namespace DistLock\Tests\Extension;

use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Tests\Harness\RedisCase;

/** A throw between two opcodes can corrupt the engine. These throw thousands, at random places. */
final class InterruptionStressTest extends RedisCase
{
    /**
     * @testWith [null]
     *           ["disable"]
     *           ["tracing"]
     *           ["1105"]
     */
    public function testRandomInterruptionsDoNoHarmWithTheJitSetTo(?string $jit): void
    {
        $process = $this->start('interrupt-at-random', $jit, ['COUNT' => '1000', 'SPACING' => '0.002']);

        self::assertHarmless($process, $jit !== null && $jit !== 'disable');
    }

    public function testValgrindFindsNoBadAccess(): void
    {
        $settings = ['COUNT' => '200', 'SPACING' => '0.015', 'USE_ZEND_ALLOC' => '0'];
        $valgrind = ['valgrind', '--quiet', '--error-exitcode=9', '--fair-sched=yes'];

        self::assertHarmless($this->start('interrupt-at-random', null, $settings, $valgrind), false);
    }

    /**
     * @testWith ["function", true]
     *           ["1205", true]
     *           ["1105", false]
     *           ["tracing", false]
     */
    public function testAJitThatWouldLoseItsRegistersIsNotDisturbedAndSaysSo(string $jit, bool $warns): void
    {
        $output = self::outputOf($this->start('hot-step', $jit));

        self::assertStringEndsWith('0 wrong, interrupted', preg_replace('/distlock: event=lost .*\n/', '', $output));
        self::assertSame($warns, str_contains($output, 'Set opcache.jit to tracing'), $output);
    }

    /**
     * @param string|null $jit null leaves OPcache off, and so its optimizer
     * @param array<string, string> $environment
     * @param list<string> $wrapper
     */
    private function start(string $script, ?string $jit, array $environment = [], array $wrapper = []): Process
    {
        // PCRE's own JIT reads past the ends of strings.
        $ini = ['distlock.dsn' => $this->redis->dsn(), 'distlock.timeout' => '30', 'pcre.jit' => '0'];
        if ($script === 'interrupt-at-random') {
            // Each loss is logged, and would spoil the report.
            $ini += ['error_log' => '/dev/null', 'display_errors' => '1'];
        }
        if ($jit !== null) {
            $ini += PHP_VERSION_ID < 80500 ? ['zend_extension' => 'opcache'] : [];
            $ini += [
                'opcache.enable_cli' => '1',
                'opcache.file_update_protection' => '0',
                'opcache.jit' => $jit,
                'opcache.jit_buffer_size' => '32M',
            ];
        }

        return new Process([...$wrapper, ...Php::command([self::fixture($script)], $ini, [])], $environment);
    }

    private static function assertHarmless(Process $process, bool $usesJit): void
    {
        self::assertSame(0, $process->wait(55.0), $process->output());
        $report = json_decode($process->output()) ?? self::fail($process->output());
        self::assertSame([[], $usesJit], [$report->faults, $report->jit]);
        self::assertGreaterThan(0, $report->fewest, 'A piece of code was never interrupted');
    }
}
