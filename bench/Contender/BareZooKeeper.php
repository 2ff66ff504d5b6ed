<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

use Closure;
use DistLock\Bench\Store\ZooKeeperStore;
use DistLock\Support\ZooKeeperClient;

/** Creates an ephemeral sequential node and deletes it, on a plain socket. It never looks for a rival. */
final class BareZooKeeper implements Contender
{
    private ZooKeeperClient $client;

    public function __construct(private readonly ZooKeeperStore $store)
    {
    }

    public function name(): string
    {
        return 'bare create and delete';
    }

    public function version(): string
    {
        return PHP_VERSION;
    }

    public function role(): Role
    {
        return Role::Baseline;
    }

    public function connect(): void
    {
        $this->client = new ZooKeeperClient($this->store->server->port);
    }

    public function synchronized(string $key, Closure $section): void
    {
        $node = $this->client->create("/$key-", ZooKeeperClient::EPHEMERAL_SEQUENTIAL);
        $section();
        $this->client->delete($node);
    }
}
