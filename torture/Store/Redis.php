<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Tests\Harness\RedisBackend;
use DistLock\Torture\History\Kind;

/** One server, which keeps its data through a crash. */
class Redis extends Deployment
{
    /** Each write reaches the kernel before its reply, and a short file loads quickly. */
    private const DURABLE = ['--appendonly', 'yes', '--appendfsync', 'no', '--auto-aof-rewrite-min-size', '8mb'];

    final public function __construct()
    {
        parent::__construct(new RedisBackend(self::DURABLE), lease: 1.0);
    }

    public function kinds(): array
    {
        return Kind::cases();
    }

    public function serverFaults(): array
    {
        return self::outagesOf($this->backend, 'the server');
    }
}
