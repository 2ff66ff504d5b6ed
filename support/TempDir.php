<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** A directory that goes away with this object or this process, but never with a forked child. */
final class TempDir
{
    public readonly string $path;
    private readonly int $creator;
    private readonly Guard $guard;

    public function __construct()
    {
        $this->path = sys_get_temp_dir() . '/distlock-' . bin2hex(random_bytes(6));
        if (!mkdir($this->path, 0700)) {
            throw new RuntimeException("Cannot create $this->path");
        }
        $this->creator = (int) getmypid();
        // The pause lets a server that writes here end first.
        $this->guard = new Guard('sleep 2; rm -rf -- "$1"', $this->path);
    }

    public function __destruct()
    {
        $this->remove();
    }

    public function remove(): void
    {
        if (getmypid() === $this->creator && is_dir($this->path)) {
            exec('rm -rf -- ' . escapeshellarg($this->path));
            clearstatcache();
            $this->guard->dismiss();
        }
    }
}
