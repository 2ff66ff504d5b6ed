<?php

declare(strict_types=1);

namespace DistLock\Tests\Install;

use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Support\TempDir;
use DistLock\Tests\Harness\TestCase;

/**
 * Runs commands as a user would, but where PHP's system directories are copies under $ROOT.
 * The mounts belong to the command's own namespace, so nothing can stay installed on this machine.
 */
abstract class InstallCase extends TestCase
{
    private const DIRECTORIES = ['/etc/php', '/var/lib/php/modules', PHP_EXTENSION_DIR];

    protected string $home;
    private TempDir $directory;

    protected function setUp(): void
    {
        parent::setUp();
        $this->directory = new TempDir();
        $this->home = $this->directory->path;
        // Without a distlock that the machine may have.
        $copy = 'mkdir root && cp -RP --parents "$@" root && find root -name "*distlock*" -delete';
        $this->execute(['sh', '-ec', "cd \"\$0\"; $copy", $this->home, ...self::DIRECTORIES]);
        self::assertFalse($this->isEnabled());
    }

    protected function tearDown(): void
    {
        $this->directory->remove();
        parent::tearDown();
    }

    /** In $this->home, with the checkout at $TREE. It must succeed. */
    protected function shell(string $script, float $timeout = 40.0): string
    {
        $mount = 'cd "$0"; for directory; do mount --bind "$ROOT$directory" "$directory"; done';
        $command = ['sh', '-ec', "$mount\n$script", $this->home, ...self::DIRECTORIES];

        return $this->execute(['unshare', '--map-root-user', '--mount', ...$command], $timeout);
    }

    protected function isEnabled(): bool
    {
        return $this->shell('php -r "echo (int) extension_loaded(\'distlock\');"') === '1';
    }

    protected function assertRunsTheReadmesFirstExample(string $php = 'php'): void
    {
        preg_match('/^```php\n(.*?)^```/ms', file_get_contents(self::tree() . '/README.md'), $example);
        file_put_contents("$this->home/first.php", "<?php\n$example[1]");

        self::assertSame("Only this process is working on order 42\n", $this->shell("$php first.php"));
    }

    protected function assertRunsTheCommandIn(string $directory): void
    {
        self::assertSame("ran\n", $this->shell("root$directory/distlock run key -- echo ran"));
    }

    protected static function tree(): string
    {
        return dirname(__DIR__, 2);
    }

    /** @param list<string> $command */
    private function execute(array $command, float $timeout = 40.0): string
    {
        $process = new Process($command, [
            'TREE' => self::tree(),
            'ROOT' => "$this->home/root",
            'PREFIX' => "$this->home/root/usr/local",
            'DISTLOCK_EXTENSION' => Php::extension(),
            'DISTLOCK_DSN' => "file://$this->home/locks",
            // What scripts/php and make have set.
            ...array_fill_keys(['PHPRC', 'PHP_INI_SCAN_DIR', 'MAKEFLAGS', 'MAKELEVEL', 'CARGO_TARGET_DIR'], null),
        ]);
        self::assertSame(0, $process->wait($timeout), $process->output());

        return $process->output();
    }
}
