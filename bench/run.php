<?php

declare(strict_types=1);

namespace DistLock\Bench;

use InvalidArgumentException;

require __DIR__ . '/autoload.php';

try {
    $options = Options::parse(array_slice($argv, 1));
    if ($options === null) {
        echo Options::usage();
        exit(0);
    }
    exit((new Runner($options))->run() ? 0 : 1);
} catch (InvalidArgumentException $error) {
    fwrite(STDERR, $error->getMessage() . "\n\n" . Options::usage());
    exit(2);
}
