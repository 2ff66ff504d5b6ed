<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** Command lines for a child PHP that runs the extension as built in this tree. */
final class Php
{
    /** The library named by DISTLOCK_EXTENSION, else this tree's release build. */
    public static function extension(): string
    {
        $path = getenv('DISTLOCK_EXTENSION') ?: dirname(__DIR__) . '/target/release/libdistlock.so';

        return realpath($path) ?: throw new RuntimeException("$path is missing: build it, or set DISTLOCK_EXTENSION");
    }

    /**
     * @param list<string> $arguments a script and its arguments, or options such as -r
     * @param array<string, string> $ini
     * @param list<string>|null $extensions see options()
     * @return list<string>
     */
    public static function command(array $arguments, array $ini = [], ?array $extensions = null): array
    {
        return [PHP_BINARY, ...self::options($ini, $extensions), ...$arguments];
    }

    /**
     * Options for php or php-fpm. They bypass php.ini, where an installed distlock would
     * take the place of this build and bring its own settings.
     *
     * @param array<string, string> $ini
     * @param list<string>|null $extensions the other extensions to load; by default, those of this process
     * @return list<string>
     */
    public static function options(array $ini = [], ?array $extensions = null, bool $withDistlock = true): array
    {
        $options = ['-n'];
        foreach ($extensions ?? get_loaded_extensions() as $name) {
            $library = (string) ini_get('extension_dir') . '/' . strtolower($name) . '.so';
            if ($name !== 'distlock' && is_file($library)) {
                array_push($options, '-d', "extension='$library'");
            }
        }
        foreach (($withDistlock ? ['extension' => self::extension()] : []) + $ini as $name => $value) {
            // Unquoted, the "&" and "=" of a DSN would be read as ini syntax.
            array_push($options, '-d', "$name='$value'");
        }

        return $options;
    }
}
