<?php

declare(strict_types=1);

namespace DistLock\Bench\Workload;

use DistLock\Bench\Contender\Contender;
use DistLock\Bench\Contender\Role;
use DistLock\Bench\Store\RedisStore;
use DistLock\Bench\Target\Target;

/** distlock under a large load, beside itself under a small one, which is the suite's baseline. */
abstract class Growth extends Workload
{
    /** @param list<Target> $targets */
    public function __construct(
        protected readonly RedisStore $redis,
        protected readonly int $many,
        private readonly int $few,
        array $targets,
    ) {
        parent::__construct($targets);
    }

    public function rounds(): int
    {
        return 3;
    }

    public function admits(Contender $contender): bool
    {
        return true;
    }

    protected function size(Contender $contender): int
    {
        return $contender->role() === Role::Subject ? $this->many : $this->few;
    }
}
