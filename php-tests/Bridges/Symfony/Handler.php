<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Symfony;

use Closure;

final class Handler
{
    public function __invoke(Closure $job): void
    {
        $job();
    }
}
