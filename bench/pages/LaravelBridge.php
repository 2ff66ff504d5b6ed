<?php

declare(strict_types=1);

use DistLock\Bridge\Dsn;
use DistLock\Bridge\Laravel\CacheStore;
use Illuminate\Cache\NullStore;

require __DIR__ . '/autoload.php';
require '/usr/share/php/Illuminate/Collections/helpers.php';
require '/usr/share/php/Illuminate/Support/helpers.php';

$cache = new CacheStore(new NullStore(), new Dsn((string) ini_get('distlock.dsn')), lockPrefix: '', dualWith: null);
echo (string) $cache->lock('order:' . mt_rand(), 10)->block(30, static fn (): string => 'done');
