<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Measurement;
use DistLock\Bench\Metric;
use DistLock\Bench\Web\Nginx;
use DistLock\Bench\Web\Site;

final class Requests extends WebWorkload
{
    private const WORKERS = 4;
    private const CONNECTIONS = 16;
    private const SECONDS = 1;

    public function title(): string
    {
        return 'A lock a request';
    }

    public function method(): string
    {
        return 'For ' . self::SECONDS . ' s, wrk keeps ' . self::CONNECTIONS . ' requests open to nginx and '
            . self::WORKERS . ' FPM workers. Each request locks a new key. All have OPcache, an autoloader as cheap '
            . 'as a class map, and persistent connections; no framework boots. phpredis checks such a connection '
            . 'with a round trip, as it does by default for the peers; bare phpredis has that turned off.';
    }

    public function admits(Contender $contender): bool
    {
        return true;
    }

    public function measure(Contender $contender, float $scale): Measurement
    {
        $pool = $this->site->pool($contender, self::WORKERS);
        $nginx = new Nginx($pool, Site::page($contender), $this->site->parameters);
        $this->site->visit($pool, $contender, 25 * self::WORKERS);
        $rate = $nginx->requestsPerSecond(self::CONNECTIONS, (int) ceil(self::SECONDS * $scale));

        return (new Measurement())->with(Metric::Requests, $rate);
    }
}
