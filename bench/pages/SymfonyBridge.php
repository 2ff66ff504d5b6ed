<?php

declare(strict_types=1);

use DistLock\Bridge\Symfony\LeaseStore;
use Symfony\Component\Lock\LockFactory;

require __DIR__ . '/autoload.php';

$lock = (new LockFactory(new LeaseStore((string) ini_get('distlock.dsn'))))->createLock('order:' . mt_rand());
$lock->acquire(true);
try {
    echo 'done';
} finally {
    $lock->release();
}
