<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Laravel;

use Illuminate\Contracts\Console\Kernel as KernelContract;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Exceptions\Handler;

/** A Laravel application that finds the package as Composer would have left it. */
final class App
{
    public static function install(string $directory, int $redisPort): void
    {
        $package = json_decode(file_get_contents(dirname(__DIR__, 3) . '/bridges/composer.json'), true);
        $boot = '<?php require_once ' . var_export(dirname(__DIR__, 2) . '/bootstrap.php', true) . ';'
            . 'require_once ' . var_export(dirname(__DIR__) . '/autoload.php', true) . ';'
            . 'return ' . self::class . '::create(dirname(__DIR__));';
        $files = [
            'vendor/composer/installed.json' => json_encode(['packages' => [$package]]),
            'bootstrap/app.php' => $boot,
            'bootstrap/cache/.gitignore' => '',
            'artisan' => '<?php exit((require __DIR__ . "/bootstrap/app.php")->make(' . KernelContract::class
                . '::class)->handle(new Symfony\Component\Console\Input\ArgvInput(), '
                . 'new Symfony\Component\Console\Output\ConsoleOutput()));',
            '.env' => "REDIS_PORT=$redisPort\n",
        ];
        foreach (['app', 'cache', 'database', 'logging', 'queue'] as $name) {
            $settings = var_export(__DIR__ . '/config.php', true);
            $files["config/$name.php"] = "<?php return (require $settings)['$name'];";
        }
        foreach ($files as $path => $content) {
            is_dir(dirname("$directory/$path")) || mkdir(dirname("$directory/$path"), recursive: true);
            file_put_contents("$directory/$path", $content);
        }
    }

    public static function create(string $directory): Application
    {
        $app = new Application($directory);
        $app->singleton(KernelContract::class, Kernel::class);
        $app->singleton(ExceptionHandler::class, Handler::class);

        return $app;
    }
}
