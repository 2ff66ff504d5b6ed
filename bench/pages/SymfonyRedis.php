<?php

declare(strict_types=1);

use Symfony\Component\Lock\LockFactory;
use Symfony\Component\Lock\Store\RedisStore;

require __DIR__ . '/autoload.php';

$redis = new Redis();
$redis->pconnect('127.0.0.1', (int) getenv('REDIS_PORT'));
$lock = (new LockFactory(new RedisStore($redis)))->createLock('order:' . mt_rand());
$lock->acquire(true);
try {
    echo 'done';
} finally {
    $lock->release();
}
