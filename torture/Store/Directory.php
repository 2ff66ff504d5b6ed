<?php

declare(strict_types=1);

namespace DistLock\Torture\Store;

use DistLock\Tests\Harness\FileBackend;
use DistLock\Torture\Fault\Fault;
use DistLock\Torture\History\Footprint;
use DistLock\Torture\History\Kind;

/** A directory, which has no server to kill and no traffic to delay. */
final class Directory extends Deployment
{
    public function __construct()
    {
        parent::__construct(new FileBackend(), lease: 1.0);
    }

    public function kinds(): array
    {
        return Kind::cases();
    }

    public function serverFaults(): array
    {
        return [Fault::between('hold every guard file', $this->backend->freeze(...), $this->backend->resume(...))];
    }

    public function linkFaults(): array
    {
        $cut = fn () => $this->backend->network()->cutAll();

        return [Fault::between('break the path to the directory', $cut, $this->backend->recover(...))];
    }

    /** A waiter has one socket to be woken on. */
    public function allowance(): Footprint
    {
        return new Footprint(1, 2 * self::DESCRIPTORS_PER_RUNTIME + 1);
    }
}
