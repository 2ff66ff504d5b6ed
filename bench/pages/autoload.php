<?php

/** Costs what Composer's class map does. Debian's chain of autoloaders would slow the peers down. */

declare(strict_types=1);

spl_autoload_register(static function (string $class): void {
    // Carbon asks whether this exists, and it does not.
    if ($class === 'Symfony\Component\Translation\TranslatorInterface') {
        return;
    }
    $file = strtr($class, [
        'DistLock\\Bridge' => __DIR__ . '/../../bridges/src',
        'Illuminate\\Support\\Arr' => 'Illuminate/Collections/Arr',
        'Illuminate\\Support\\Traits\\Macroable' => 'Illuminate/Macroable/Traits/Macroable',
        'malkusch\\lock' => 'Malkusch/Lock/classes',
        '\\' => '/',
    ]);
    require $file[0] === '/' ? "$file.php" : "/usr/share/php/$file.php";
});
