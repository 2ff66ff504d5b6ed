<?php

declare(strict_types=1);

namespace DistLock\Tests\Install;

final class BridgesTest extends InstallCase
{
    private const COMPOSER = 'COMPOSER_HOME=$PWD/composer COMPOSER_ALLOW_SUPERUSER=1 composer --no-interaction';

    public function testComposerInstallsThemOnceTheExtensionIsThere(): void
    {
        $bridges = ['type' => 'path', 'url' => self::tree() . '/bridges', 'options' => ['symlink' => false]];
        $project = ['repositories' => [$bridges, ['packagist.org' => false]]];
        file_put_contents("$this->home/composer.json", json_encode($project));
        file_put_contents("$this->home/app.php", <<<'PHP'
            <?php
            require 'vendor/autoload.php';
            $factory = new DistLock\Bridge\DistLockFactory();
            echo $factory->create('key')->synchronized(fn () => (new ReflectionClass($factory))->getFileName());
            PHP);
        $require = self::COMPOSER . ' require distlock/bridges:@dev';

        self::assertStringContainsString('requires ext-distlock', $this->shell("! $require"));
        $this->shell("\"\$TREE/scripts/extension\" install && $require");

        self::assertStringStartsWith(realpath($this->home) . '/vendor/distlock/bridges/', $this->shell('php app.php'));
    }
}
