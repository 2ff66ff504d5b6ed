<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Tests\Harness\SqlBackend;
use DistLock\Torture\Fault\Fault;
use DistLock\Torture\History\Kind;

/** One MariaDB or PostgreSQL server. */
final class Database extends Deployment
{
    public function __construct(private readonly SqlBackend $database)
    {
        parent::__construct($database, lease: 1.0);
    }

    public function kinds(): array
    {
        return Kind::except(Kind::SHARES);
    }

    public function serverFaults(): array
    {
        $server = $this->database->server;

        return [
            ...self::outagesOf($this->database, 'the server'),
            Fault::between(
                'make the server read-only',
                static fn () => $server->setReadOnly(true),
                static fn () => $server->setReadOnly(false),
            ),
        ];
    }
}
