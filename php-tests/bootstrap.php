<?php

declare(strict_types=1);

require dirname(__DIR__) . '/support/autoload.php';

spl_autoload_register(static function (string $class): void {
    foreach (['DistLock\\Tests\\' => 'php-tests', 'DistLock\\Torture\\' => 'torture'] as $namespace => $directory) {
        $file = dirname(__DIR__) . "/$directory/" . str_replace([$namespace, '\\'], ['', '/'], $class) . '.php';
        if (str_starts_with($class, $namespace) && is_file($file)) {
            require $file;
        }
    }
});

if (!extension_loaded('distlock')) {
    throw new RuntimeException('distlock is not loaded: run "make test", or pass -d extension=... to php');
}

// No test may reach a server that the developer's shell names.
putenv('DISTLOCK_DSN');
unset($_ENV['DISTLOCK_DSN'], $_SERVER['DISTLOCK_DSN']);
