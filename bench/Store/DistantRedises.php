<?php

declare(strict_types=1);

namespace DistLock\Bench\Store;

use Redis;

/** Independent Redis servers, each behind a proxy that delays its replies. */
final class DistantRedises
{
    private const DELAY = 0.002;

    /** @var list<RedisStore> */
    public readonly array $members;

    public function __construct(int $count)
    {
        $this->members = array_map(static fn (int $_): RedisStore => new RedisStore(self::DELAY), range(1, $count));
        foreach ($this->members as $member) {
            $member->awaitVotingAge();
        }
    }

    public function describe(): string
    {
        $version = $this->members[0]->version();

        return sprintf('Redis %s servers whose replies are delayed %d ms', $version, self::DELAY * 1000);
    }

    /** A Redlock over five of the servers. */
    public function dsn(int $first = 0): string
    {
        $address = static fn (RedisStore $member): string => RedisStore::HOST . ":$member->port";

        return 'redlock://' . implode(',', array_map($address, array_slice($this->members, $first, 5)));
    }

    /** @return list<Redis> */
    public function connect(): array
    {
        return array_map(static fn (RedisStore $member): Redis => $member->connect(), $this->members);
    }
}
