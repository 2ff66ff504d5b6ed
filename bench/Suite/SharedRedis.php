<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Workload\Tool;

/** A Redis that is also a cache, whose keys a listing has to pass over. */
final class SharedRedis extends OnLoopback
{
    private const OTHER_KEYS = 500_000;

    public function __construct()
    {
        parent::__construct();
        $fill = "for id = 1, ARGV[1] do redis.call('SET', 'cache:' .. id, id) end";
        $this->redis->server->call('EVAL', $fill, 0, self::OTHER_KEYS);
    }

    public function store(): string
    {
        return parent::store() . ', with ' . number_format(self::OTHER_KEYS) . ' other keys';
    }

    public function contenders(): array
    {
        return ['distlock' => new Extension($this->redis->dsn())];
    }

    public function workloads(): array
    {
        return ['tool' => new Tool()];
    }
}
