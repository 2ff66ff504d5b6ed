<?php

declare(strict_types=1);

require dirname(__DIR__) . '/support/autoload.php';

spl_autoload_register(static function (string $class): void {
    $file = __DIR__ . '/' . str_replace(['DistLock\\Tests\\', '\\'], ['', '/'], $class) . '.php';
    if (str_starts_with($class, 'DistLock\\Tests\\') && is_file($file)) {
        require $file;
    }
});

if (!extension_loaded('distlock')) {
    throw new RuntimeException('distlock is not loaded: run "make test", or pass -d extension=... to php');
}

// No test may reach a server that the developer's shell names.
putenv('DISTLOCK_DSN');
unset($_ENV['DISTLOCK_DSN'], $_SERVER['DISTLOCK_DSN']);
