<?php

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    $namespace = 'DistLock\\Support\\';
    if (str_starts_with($class, $namespace)) {
        $file = __DIR__ . '/' . strtr(substr($class, strlen($namespace)), '\\', '/') . '.php';
        if (is_file($file)) {
            require $file;
        }
    }
});
