<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Laravel;

use Illuminate\Contracts\Queue\ShouldBeUnique;

final class UniqueJob extends Job implements ShouldBeUnique
{
}
