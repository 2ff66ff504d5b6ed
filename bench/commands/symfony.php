<?php

/** Usage: symfony.php PORT KEY -- COMMAND... */

declare(strict_types=1);

use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\Store\RedisStore;

require __DIR__ . '/../pages/autoload.php';

$redis = new Redis();
$redis->connect('127.0.0.1', (int) ($argv[1] ?? 0));
$pipes = [];
$run = static fn (): int => proc_close(proc_open(array_slice($argv, 4), [], $pipes) ?: exit(1));
$lock = (new LockFactory(new RedisStore($redis)))->createLock($argv[2] ?? '');
$lock->acquire(true);
$status = $run();
$lock->release();
exit($status);
