<?php

declare(strict_types=1);

namespace DistLock\Bench;

use DistLock\Bench\Report\Environment;
use DistLock\Bench\Report\Markdown;
use DistLock\Bench\Suite\Suite;
use InvalidArgumentException;
use ReflectionClass;

require __DIR__ . '/autoload.php';

try {
    $options = Options::parse(array_slice($argv, 1));
} catch (InvalidArgumentException $error) {
    fwrite(STDERR, $error->getMessage() . "\n\n" . Options::usage());
    exit(2);
}
if ($options === null) {
    echo Options::usage();
    exit(0);
}

$run = static function (Suite $suite) use ($options): void {
    $contenders = Options::pick($options->contenders, $suite->contenders());
    echo '## ', (new ReflectionClass($suite))->getShortName(), "\n\n";
    echo Environment::describe($suite, $contenders, $options), "\n";
    foreach (Options::pick($options->workloads, $suite->workloads()) as $workload) {
        $admitted = array_values(array_filter($contenders, $workload->admits(...)));
        if ($admitted !== []) {
            $rounds = min($workload->rounds(), $options->maxRounds);
            echo Markdown::section($workload, Results::collect($workload, $admitted, $rounds, $options->scale)), "\n";
        }
    }
};

try {
    foreach ($options->suites as $class) {
        $run((new ReflectionClass($class))->newInstance());
        // Stops the suite's servers, which would disturb the next one.
        gc_collect_cycles();
    }
} catch (InvalidArgumentException $error) {
    fwrite(STDERR, $error->getMessage() . "\n");
    exit(2);
}
