<?php

declare(strict_types=1);

namespace DistLock\Tests\Cli;

use DistLock\Lease;
use DistLock\Support\Process;

final class CommandsTest extends CliCase
{
    public function testHelpNeedsNoExtensionAndTheRestSaysThatItDoes(): void
    {
        self::assertTrue(is_executable(self::TOOL));
        self::assertExits(0, new Process([PHP_BINARY, '-n', self::TOOL, 'run', '--help']), '--max-hold');
        self::assertExits(78, new Process([PHP_BINARY, '-n', self::TOOL, 'list']), 'the distlock extension');
    }

    public function testAMistakeIsNamedAndNoPasswordIsShown(): void
    {
        $dsn = $this->dsnAs(':hunter2');
        $mistakes = [
            'name run, list' => [$dsn],
            'too many arguments' => ['list', $dsn],
            'unknown option --dns' => ['list', "--dns=$dsn"],
            '--dsn needs a value' => ['list', '--dsn'],
            '--dsn ' => ['list', "--dsn=$dsn?nonsense=1"],
            '--json does not apply' => ['release', '--json', 'key'],
            'inspect needs a key' => ['inspect'],
            'the key ' => ['inspect', ''],
            'KEY -- COMMAND' => ['run', 'key', 'true'],
            '--ttl must be a time' => ['run', '--ttl', $dsn, 'key', '--', 'true'],
            '--ttl must' => ['run', '--ttl=1ms', 'key', '--', 'true'],
            'whole number' => ['run', '--permits=1.5', 'key', '--', 'true'],
            'rule each other out' => ['run', '--permits=2', '--shared', 'key', '--', 'true'],
        ];
        foreach ($mistakes as $message => $words) {
            self::assertStringNotContainsString('hunter2', self::assertExits(64, $this->tool(...$words), $message));
        }
        foreach ([['list'], ['doctor'], ['run', 'key', '--', 'true']] as $words) {
            $output = self::assertExits(69, $this->tool('--dsn', $dsn, ...$words), $this->redis->address());
            self::assertStringNotContainsString('hunter2', $output);
        }
    }

    public function testListShowsEachHoldOnALineThatNoKeyCanForge(): void
    {
        self::assertSame('', self::assertExits(0, $this->tool('list')));
        $this->lock(key: "a\"\nkey=\e[2J\xff")->acquire();
        (new Lease("é\u{2028}\u{202e}", INF, "me\r", $this->store()->dsn()))->tryAcquire();
        // Several pages' worth for SCAN to pass over.
        $this->redis->call('EVAL', "for n = 1, 5000 do redis.call('SET', n, '') end", 0);

        $lines = explode("\n", self::assertExits(0, $this->tool('list')));

        self::assertCount(3, $lines);
        self::assertStringStartsWith('key="a\"\x0akey=\x1b[2J\xff" owner=', $lines[0]);
        self::assertStringContainsString(' pid=' . getmypid() . ' ', $lines[0]);
        self::assertStringStartsWith('key="é\xe2\x80\xa8\xe2\x80\xae" owner="me\x0d"', $lines[1]);

        [$first, $second] = json_decode(self::assertExits(0, $this->tool('list', '--json')), true)['holders'];
        self::assertSame("a\"\nkey=\e[2J\xff", base64_decode($first['key_base64']));
        self::assertSame(["é\u{2028}\u{202e}", 'INF'], [$second['key'], $second['remaining']]);
    }

    public function testInspectShowsTheHolderAndReleaseLetsTheWaiterIn(): void
    {
        $holder = $this->holder();
        $waiter = $this->waiter($this->lock(wait: 50.0));

        self::assertExits(0, $this->tool('inspect', $this->key), "lease=false\nholders=1 waiters=1\n");
        $report = json_decode(self::assertExits(0, $this->tool('inspect', '--json', $this->key)), true);
        self::assertSame([$holder->pid, 1], [$report['holders'][0]['pid'], $report['waiters']]);

        self::assertExits(0, $this->tool('release', $this->key));
        $waiter->result();
        self::assertExits(1, $this->tool('release', $this->key), 'nobody holds');
    }

    public function testDoctorPassesASafeServerAndNamesAnEvictionPolicyWithoutConfig(): void
    {
        $this->redis->call('CONFIG', 'SET', 'appendonly', 'yes');
        self::assertStringStartsWith('ok:', self::assertExits(0, $this->tool('doctor')));

        $this->redis->call('CONFIG', 'SET', 'maxmemory-policy', 'volatile-lru');
        $this->redis->call('ACL', 'SETUSER', 'app', 'on', '>secret', '~*', '&*', '+@all', '-config');

        self::assertExits(1, $this->tool('doctor', $this->dsnAs('app:secret')), 'maxmemory-policy volatile-lru');
    }

    public function testDoctorTellsARefusedCheckFromAMissingPermission(): void
    {
        $this->redis->call('ACL', 'SETUSER', 'app', 'on', '>secret', '~*', '&*', '+@all', '-info');
        self::assertExits(1, $this->tool('doctor', $this->dsnAs('app:secret')), 'warning: Not checked: eviction');

        $this->redis->call('ACL', 'SETUSER', 'app', '-eval', '-evalsha');
        self::assertExits(69, $this->tool('doctor', $this->dsnAs('app:secret')), 'distlock-doctor:');
    }
}
