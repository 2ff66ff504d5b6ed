<?php

declare(strict_types=1);

use malkusch\lock\mutex\PHPRedisMutex;

require __DIR__ . '/autoload.php';

$redis = new Redis();
$redis->pconnect('127.0.0.1', (int) getenv('REDIS_PORT'));
echo (string) (new PHPRedisMutex([$redis], 'order:' . mt_rand()))->synchronized(static fn (): string => 'done');
