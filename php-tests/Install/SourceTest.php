<?php

declare(strict_types=1);

namespace DistLock\Tests\Install;

use DistLock\Support\Php;

/** @large */
final class SourceTest extends InstallCase
{
    protected function setUp(): void
    {
        parent::setUp();
        // The repository has the tree as it is now. With the same times, cargo finds nothing to compile.
        $this->shell(<<<'SH'
            git init --quiet --bare distlock.git
            git --git-dir=distlock.git --work-tree="$TREE" add --all
            git --git-dir=distlock.git --work-tree="$TREE" -c user.name=test -c user.email=test@localhost \
                -c commit.gpgSign=false commit --quiet --no-verify --message=Snapshot
            git clone --quiet "file://$PWD/distlock.git" clone
            cd clone
            git ls-files | while read -r file; do touch --reference="$TREE/$file" "$file"; done
            SH);
    }

    public function testPhpizeBuildsAndInstallsAndSparesTheRepositorysFiles(): void
    {
        $built = basename(dirname(Php::extension()));
        $profile = $built === 'debug' ? 'PROFILE=dev' : '';

        $this->shell(<<<SH
            cd clone
            mkdir target
            tar -C "\${DISTLOCK_EXTENSION%/*/*}" --exclude=incremental --format=posix -c $built | tar -C target -x
            phpize && ./configure && make $profile && make install
            SH, 55.0);

        $this->assertRunsTheReadmesFirstExample('php -d extension=distlock');
        self::assertFileExists("$this->home/clone/modules/distlock.so", 'PIE looks for it there');
        self::assertSame('', $this->shell('git -C clone status --short'));
        self::assertStringContainsString('scripts/package', $this->shell('make -C clone --dry-run package'));
        $this->shell('cd clone && phpize --clean && make distclean');
        $left = $this->shell('git -C clone status --short --ignored');
        self::assertSame("!! target/\n", $left);
    }

    public function testConfigurePassesOnTheFeaturesAndAnotherPhp(): void
    {
        $commands = $this->shell(<<<'SH'
            cp "$(command -v php-config)" other-config
            cd clone
            phpize
            ./configure --with-php-config="$PWD/../other-config" --with-distlock-features=etcd,mysql
            make --dry-run
            SH);

        $expected = "~PHP_CONFIG='\S+/other-config' \S+cargo' build .* --no-default-features --features 'etcd,mysql'~";
        self::assertMatchesRegularExpression($expected, $commands);
    }

    public function testMakeInstallEnablesItAndMakeUninstallRemovesIt(): void
    {
        $this->shell('install -D "$DISTLOCK_EXTENSION" clone/target/release/libdistlock.so');

        $this->shell('make -C clone --assume-old=build install');
        $this->shell('mv clone elsewhere');
        $this->assertRunsTheReadmesFirstExample();
        $this->assertRunsTheCommandIn('/usr/local/bin');

        $this->shell('make -C elsewhere uninstall');
        self::assertSame('', $this->shell('find root/etc root/usr -name "*distlock*"'));
    }
}
