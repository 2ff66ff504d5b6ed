<?php

/** For use without Composer. */

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    $namespace = 'DistLock\\Bridge\\';
    $file = __DIR__ . '/src/' . strtr(substr($class, strlen($namespace)), '\\', '/') . '.php';
    if (str_starts_with($class, $namespace) && is_file($file)) {
        require $file;
    }
});
