<?php

declare(strict_types=1);

namespace DistLock\Bench\Suite;

use DistLock\Bench\Contender\Extension;
use DistLock\Bench\Contender\SymfonyFlock;
use DistLock\Bench\Workload\BusyKey;
use DistLock\Bench\Workload\CycleRate;
use DistLock\Bench\Workload\Tool;
use DistLock\Support\TempDir;

final class Directory implements Suite
{
    private readonly TempDir $directory;

    public function __construct()
    {
        $this->directory = new TempDir();
    }

    public function store(): string
    {
        $path = escapeshellarg($this->directory->path);

        return 'a directory on ' . (string) exec("findmnt --noheadings --output FSTYPE --target $path");
    }

    public function contenders(): array
    {
        return [
            'distlock' => new Extension("file://{$this->directory->path}/distlock"),
            'symfony' => new SymfonyFlock("{$this->directory->path}/symfony"),
        ];
    }

    public function workloads(): array
    {
        return ['free' => new CycleRate(0.2, 7, []), 'busy' => new BusyKey([]), 'tool' => new Tool()];
    }
}
