<?php

declare(strict_types=1);

namespace DistLock\Torture;

use InvalidArgumentException;

// The stores are started by the tests' backends.
require dirname(__DIR__) . '/php-tests/bootstrap.php';

if (in_array('--help', $argv, true)) {
    echo Options::usage();
    exit(0);
}
try {
    $options = Options::parse(array_slice($argv, 1));
} catch (InvalidArgumentException $error) {
    fwrite(STDERR, $error->getMessage() . "\n\n" . Options::usage());
    exit(2);
}

$reports = [];
echo Summary::header();
foreach (Trials::run($options->plans, $options->jobs) as $result) {
    if (is_string($result)) {
        fwrite(STDERR, "$result\n");
    } else {
        echo Summary::row($reports[] = $result);
    }
}
echo Summary::total($reports), implode('', array_map(Summary::findings(...), $reports));

$passed = array_filter($reports, static fn (Report $report): bool => $report->isAsExpected());
exit(count($passed) === count($options->plans) ? 0 : 1);
