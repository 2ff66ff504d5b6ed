<?php

declare(strict_types=1);

// By default, phpredis spends a round trip on checking a persistent connection.
ini_set('redis.pconnect.echo_check_liveness', '0');

$redis = new Redis();
$redis->pconnect('127.0.0.1', (int) getenv('REDIS_PORT'));
[$key, $token] = ['order:' . mt_rand(), random_bytes(16)];
$redis->set($key, $token, ['nx', 'px' => 10_000]);
if ($redis->evalSha((string) getenv('RELEASE_SHA'), [$key, $token], 1) !== 1) {
    throw new RuntimeException("$key was not held");
}
echo 'done';
