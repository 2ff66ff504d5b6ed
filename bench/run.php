<?php

declare(strict_types=1);

namespace DistLock\Bench;

use DistLock\Bench\Report\Environment;
use DistLock\Bench\Report\Markdown;
use DistLock\Bench\Suite\OneRedis;
use InvalidArgumentException;

require __DIR__ . '/autoload.php';

$suite = new OneRedis();
try {
    $options = Options::parse(array_slice($argv, 1), $suite);
} catch (InvalidArgumentException $error) {
    fwrite(STDERR, $error->getMessage() . "\n\n" . Options::usage($suite));
    exit(2);
}
if ($options === null) {
    echo Options::usage($suite);
    exit(0);
}

echo Environment::describe($suite, $options), "\n";
foreach ($options->workloads as $workload) {
    $contenders = array_values(array_filter($options->contenders, $workload->admits(...)));
    if ($contenders !== []) {
        $rounds = min($workload->rounds(), $options->maxRounds);
        echo Markdown::section($workload, Results::collect($workload, $contenders, $rounds, $options->scale)), "\n";
    }
}
