<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bench\Store\DistantRedises;
use malkusch\lock\mutex\PHPRedisMutex;
use Redis;

final class PhpLockRedlock extends PackagedPeer
{
    /** @var list<Redis> */
    private array $connections = [];

    public function __construct(private readonly DistantRedises $servers)
    {
        parent::__construct('php-lock', 'php-malkusch-lock');
    }

    public function connect(): void
    {
        $this->connections = $this->servers->connect();
    }

    public function synchronized(string $key, Closure $section): void
    {
        (new PHPRedisMutex($this->connections, $key))->synchronized($section);
    }
}
