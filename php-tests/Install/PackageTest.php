<?php

declare(strict_types=1);

namespace DistLock\Tests\Install;

use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Support\TempDir;

final class PackageTest extends InstallCase
{
    private const VERSION = PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;
    private const NAME = 'php' . self::VERSION . '-distlock';

    private static TempDir $packages;

    public static function setUpBeforeClass(): void
    {
        self::$packages = new TempDir();
        $command = [self::tree() . '/scripts/package', self::$packages->path];
        $packer = new Process($command, ['DISTLOCK_EXTENSION' => Php::extension()]);
        self::assertSame(0, $packer->wait(100.0), $packer->output());
    }

    protected function setUp(): void
    {
        parent::setUp();
        $this->shell('ln -s ' . escapeshellarg(self::$packages->path) . '/* .');
    }

    public function testTheDebInstallsUpgradesAndGoesWithoutATrace(): void
    {
        $this->shell('apt-get install --simulate ./*.deb');
        $ini = "$this->home/root/etc/php/" . self::VERSION . '/mods-available/distlock.ini';

        $this->dpkg('--install *.deb');
        $this->assertRunsTheReadmesFirstExample();
        $this->assertRunsTheCommandIn('/usr/bin');

        file_put_contents($ini, "distlock.ttl=77\n", FILE_APPEND);
        $this->dpkg('--install *.deb');
        self::assertSame('77', $this->shell('php -r "echo ini_get(\'distlock.ttl\');"'));

        $this->dpkg('--remove ' . self::NAME);
        self::assertSame('no warning', $this->shell('php -r "echo \'no warning\';"'));
        $this->dpkg('--install *.deb');
        self::assertTrue($this->isEnabled());

        $this->shell('/usr/sbin/phpdismod distlock');
        $this->dpkg('--install *.deb');
        self::assertFalse($this->isEnabled(), 'An upgrade enabled what the user had disabled');

        $this->dpkg('--purge ' . self::NAME);
        self::assertSame('', $this->shell('find root/etc root/usr -name "*distlock*"'));
    }

    public function testTheArchiveHasTheNameAndTheContentThatPieLooksFor(): void
    {
        $extension = json_decode(file_get_contents(self::tree() . '/composer.json'))->{'php-ext'}->{'extension-name'};
        $machine = ['x86_64' => 'x86_64', 'aarch64' => 'arm64'][php_uname('m')];
        $release = phpversion('distlock');
        $archive = "php_$extension-{$release}_php" . self::VERSION . "-$machine-linux-glibc-nts.zip";

        $this->shell("unzip $archive -d unpacked");

        self::assertSame(['.', '..', "$extension.so"], scandir("$this->home/unpacked"));
        self::assertSame(sha1_file(Php::extension()), sha1_file("$this->home/unpacked/$extension.so"));
        $this->assertRunsTheReadmesFirstExample("php -d extension=./unpacked/$extension.so");
    }

    /** With a database of its own, which knows no other package. */
    private function dpkg(string $arguments): void
    {
        $options = '--root="$ROOT" --log=dpkg.log --force-depends --force-script-chrootless';
        $this->shell("mkdir -p root/var/lib/dpkg && PATH=\$PATH:/usr/sbin:/sbin dpkg $options $arguments");
    }
}
