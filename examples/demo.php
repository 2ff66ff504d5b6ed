<?php

/** Runs the flash sale on a throwaway Redis, which stops when this script ends. */

declare(strict_types=1);

use DistLock\Support\RedisServer;

require __DIR__ . '/../support/autoload.php';

$redis = RedisServer::start();
ini_set('distlock.dsn', $redis->dsn());

require __DIR__ . '/flash-sale.php';
