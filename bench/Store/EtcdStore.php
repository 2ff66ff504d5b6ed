<?php

declare(strict_types=1);

namespace DistLock\Bench\Store;

use DistLock\Support\EtcdServer;

/** A throwaway etcd on the loopback interface. */
final class EtcdStore implements Store
{
    public readonly EtcdServer $server;

    public function __construct()
    {
        $this->server = EtcdServer::start([]);
    }

    public function version(): string
    {
        return (string) $this->server->call('maintenance/status')['version'];
    }

    public function usage(): Usage
    {
        // A keep-alive shares its round trip with a transaction.
        return new Usage(
            $this->server->callsOf('(?!LeaseKeepAlive)\w+'),
            $this->server->metric('process_cpu_seconds_total'),
        );
    }
}
