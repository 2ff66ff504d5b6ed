<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Target\Target;
use DistLock\Bench\Web\Site;

/** Requests to php-fpm. */
abstract class WebWorkload extends Workload
{
    /** @param list<Target> $targets */
    public function __construct(protected readonly Site $site, array $targets)
    {
        parent::__construct($targets);
    }
}
