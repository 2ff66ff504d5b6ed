<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Tests\Harness\SqlBackend;

/** The stores by name, the slowest to torture first. */
enum Catalogue: string
{
    case Sentinel = 'sentinel';
    case Cluster = 'cluster';
    case ZooKeeper = 'zookeeper';
    case Etcd = 'etcd';
    case Quorum = 'quorum';
    case MariaDb = 'mariadb';
    case PostgreSql = 'postgresql';
    case Redlock = 'redlock';
    case Redis = 'redis';
    case Directory = 'file';
    case Control = 'control';

    public function start(): Deployment
    {
        return match ($this) {
            self::Sentinel => new Sentinel(),
            self::Cluster => new Cluster(),
            self::ZooKeeper => new ZooKeeper(),
            self::Etcd => new Etcd(),
            self::Quorum => new Quorum(),
            self::MariaDb => new Database(SqlBackend::mysql()),
            self::PostgreSql => new Database(SqlBackend::postgres()),
            self::Redlock => new Redlock(),
            self::Redis => new Redis(),
            self::Directory => new Directory(),
            self::Control => new Control(),
        };
    }
}
