<?php

declare(strict_types=1);

namespace DistLock\Tests\Cli;

use DistLock;
use DistLock\Support\Clock;
use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Tests\Harness\Grant;

final class RunTest extends CliCase
{
    /** Tells the pid of a grandchild that is in a group of its own and ignores SIGTERM. */
    private const STUBBORN = <<<'SH'
        trap 'echo terminated; exit' TERM
        timeout 100 sh -c 'trap "" TERM; echo $$; exec sleep 100' &
        wait
        SH;

    public function testTheCommandRunsUnderTheLockWithItsStreamsAndItsFence(): void
    {
        $before = Grant::of($this->lock())->fence;
        $tool = $this->shell('echo $DISTLOCK_FENCE; read line; echo "$DISTLOCK_KEY $line" >&2; exit 7');

        self::assertGreaterThan($before, (int) $tool->readLine());
        $this->assertTaken();
        $tool->writeLine('hello');

        self::assertSame("$this->key hello\n", self::assertExits(7, $tool));
        $this->assertFree();
    }

    public function testTheCommandGetsItsArgumentsAsTheyAreAndNoAlteredSignals(): void
    {
        $tool = $this->tool('run', '--', '-key', '--', 'printf', '%s|', '--help', '$HOME *', '', '--');
        self::assertSame('--help|$HOME *||--|', self::assertExits(0, $tool));

        self::assertSame("y\n", self::assertExits(0, $this->shell('yes | head -1')));
        $tool = $this->tool('run', $this->key, '--', 'grep', 'SigBlk', '/proc/self/status');
        self::assertExits(0, $tool, '0000000000000000');
    }

    public function testACommandMayHaveAnEqualsSignInItsPath(): void
    {
        $path = "{$this->redis->directory->path}/day=1";
        self::assertExits(127, $this->tool('run', $this->key, '--', $path), 'day=1');

        symlink('/bin/sh', $path);

        self::assertExits(7, $this->tool('run', $this->key, '--', $path, '-c', 'exit 7'));
    }

    public function testACommandThatIsMissingOrKilledHasAShellsStatus(): void
    {
        self::assertExits(127, $this->tool('run', $this->key, '--', 'no-such-command'), 'no-such-command');
        self::assertExits(128 + SIGKILL, $this->shell('kill -KILL $$'));
        $this->assertFree();
    }

    public function testABusyLockIsWaitedForOrHasItsOwnStatus(): void
    {
        $lock = $this->lock();
        $lock->acquire();

        self::assertStringNotContainsString('it ran', self::assertExits(75, $this->shell('echo it ran', '--wait=0')));

        $tool = $this->shell('echo it ran', '--wait', 'INF');
        Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) === 1, 'the tool to queue');
        $lock->release();
        self::assertExits(0, $tool, 'it ran');
    }

    public function testReadersAndPermitsShareTheKey(): void
    {
        DistLock::shared($this->key, dsn: $this->store()->dsn())->acquire();
        self::assertExits(0, $this->shell('true', '--shared', '--wait=0'));
        DistLock::reset();

        DistLock::semaphore($this->key, 2, dsn: $this->store()->dsn())->acquire();
        self::assertExits(0, $this->shell('true', '--permits=2', '--wait=0'));
        self::assertExits(75, $this->shell('true', '--permits=1', '--wait=0'));
    }

    public function testSignalsArePassedOnAndTheLockIsKeptMeanwhile(): void
    {
        $names = ['HUP', 'INT', 'QUIT', 'TERM', 'USR1', 'USR2'];
        $traps = implode(array_map(fn (string $name) => "trap 'echo $name' $name; ", $names));
        $script = "$traps echo ready; until read line; do :; done";
        $tool = $this->start(['env', '--default-signal', ...$this->shellLine($script)]);
        $tool->readLine();

        $tool->signal(SIGTSTP);
        foreach ($names as $name) {
            $tool->signal(constant("SIG$name"));
            self::assertSame($name, $tool->readLine());
        }

        $this->assertTaken();
        $tool->writeLine('');
        self::assertExits(0, $tool);
    }

    public function testSignalsThatTheCallerIgnoresStayIgnored(): void
    {
        $line = $this->shellLine('kill -HUP $$; kill -INT $$; echo alive');

        self::assertExits(0, $this->start(['env', '--ignore-signal=HUP,INT,CHLD', ...$line]), 'alive');
    }

    public function testTheLockIsKeptUntilTheLastChildHasEnded(): void
    {
        $tool = $this->shell('exec 3<&0; (read line <&3) & echo $$; exit 3');
        $leader = (int) $tool->readLine();
        Clock::waitUntil(fn () => !file_exists("/proc/$leader"), 'the tool to reap the command');

        $this->assertTaken();
        $tool->writeLine('');
        self::assertExits(3, $tool);
    }

    public function testATerminalCanBeReadAndItsCtrlCEndsTheCommand(): void
    {
        $words = $this->shellLine('echo ready; read line; echo "got $line"; exec sleep 100');
        $line = 'exec env --default-signal ' . implode(' ', array_map(escapeshellarg(...), $words));
        $terminal = $this->start(['script', '--quiet', '--return', '--command', $line, '/dev/null']);
        $terminal->readLine();
        $terminal->writeLine('hello');
        Clock::waitUntil(fn () => str_contains($terminal->output(), 'got hello'), 'the command to read');

        $terminal->writeLine("\x03");

        self::assertExits(128 + SIGINT, $terminal);
        $this->assertFree();
    }

    public function testALossStopsTheWholeCommand(): void
    {
        $tool = $this->shell(self::STUBBORN, '--ttl=3', '--grace=2s');
        $grandchild = (int) $tool->readLine();

        $this->lock()->forceRelease();

        self::assertExits(76, $tool, "terminated\n");
        self::assertEnds($grandchild);
    }

    public function testMaxHoldStopsTheCommandWhateverTheJitDoes(): void
    {
        $ini = ['opcache.enable_cli' => '1', 'opcache.jit' => 'function', 'opcache.jit_buffer_size' => '16M'];
        $words = [self::TOOL, 'run', '--max-hold=200ms', $this->key, '--', 'sleep', '100'];

        $tool = $this->start(Php::command(['-d', 'zend_extension=opcache', ...$words], $ini, ['pcntl', 'posix']));

        self::assertExits(76, $tool);
    }

    public function testAKilledToolTakesTheCommandAlongHoweverLongTheGrace(): void
    {
        $tool = $this->shell(self::STUBBORN, '--ttl=3', '--grace=1h');
        $grandchild = (int) $tool->readLine();

        $tool->kill();

        self::assertEnds($grandchild);
    }

    public function testTheCommandOfAFrozenToolIsStoppedWhenTheLeaseEnds(): void
    {
        $tool = $this->shell(self::STUBBORN, '--ttl=2', '--grace=0');
        $grandchild = (int) $tool->readLine();

        $tool->freeze();
        self::assertEnds($grandchild);
        Clock::waitUntil(fn () => $this->lock()->inspect()['holders'] === [], 'the lease to end');
        $tool->resume();

        self::assertExits(76, $tool);
    }

    public function testTheCommandOutlastsItsFirstLease(): void
    {
        self::assertSame('', self::assertExits(0, $this->shell('sleep 3', '--ttl=2')));
    }

    private function shell(string $script, string ...$options): Process
    {
        return $this->start($this->shellLine($script, ...$options));
    }

    /** @return list<string> */
    private function shellLine(string $script, string ...$options): array
    {
        return self::commandLine('run', $this->key, ...$options, ...['--', 'sh', '-c', $script]);
    }

    private static function assertEnds(int $pid): void
    {
        self::assertGreaterThan(1, $pid);
        // A zombie has no command line.
        Clock::waitUntil(fn () => !@file_get_contents("/proc/$pid/cmdline"), "process $pid to end", 30.0);
    }
}
