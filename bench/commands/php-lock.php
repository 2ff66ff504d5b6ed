<?php

/** Usage: php-lock.php PORT KEY -- COMMAND... */

declare(strict_types=1);

use malkusch\lock\mutex\PHPRedisMutex;

require __DIR__ . '/../pages/autoload.php';

$redis = new Redis();
$redis->connect('127.0.0.1', (int) ($argv[1] ?? 0));
$pipes = [];
$run = static fn (): int => proc_close(proc_open(array_slice($argv, 4), [], $pipes) ?: exit(1));
exit((int) (new PHPRedisMutex([$redis], $argv[2] ?? ''))->synchronized($run));
