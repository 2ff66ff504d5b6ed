<?php

declare(strict_types=1);

namespace DistLock\Bench;

require_once __DIR__ . '/../support/autoload.php';

// The peers are Debian's packages, on the include path.
require_once 'Illuminate/Cache/autoload.php';
require_once 'Illuminate/Redis/autoload.php';
require_once 'Malkusch/Lock/autoload.php';
require_once 'Symfony/Component/Lock/autoload.php';

spl_autoload_register(static function (string $class): void {
    if (str_starts_with($class, __NAMESPACE__ . '\\')) {
        require __DIR__ . strtr(substr($class, strlen(__NAMESPACE__)), '\\', '/') . '.php';
    }
});
