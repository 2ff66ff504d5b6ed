<?php

declare(strict_types=1);

use Illuminate\Cache\RedisStore;
use Illuminate\Redis\RedisManager;

require __DIR__ . '/autoload.php';
require '/usr/share/php/Illuminate/Collections/helpers.php';
require '/usr/share/php/Illuminate/Support/helpers.php';

$connections = ['default' => ['host' => '127.0.0.1', 'port' => (int) getenv('REDIS_PORT'), 'persistent' => true]];
// @mago-expect analysis:null-argument (the manager needs an application only for events, which are off)
$cache = new RedisStore(new RedisManager(null, 'phpredis', $connections));
echo (string) $cache->lock('order:' . mt_rand(), 10)->block(30, static fn (): string => 'done');
