<?php

declare(strict_types=1);

namespace DistLock\Bench\Contender;

/** A peer from a Debian package. */
abstract class PackagedPeer implements Contender
{
    public function __construct(private readonly string $name, private readonly string $package)
    {
    }

    public function name(): string
    {
        return $this->name;
    }

    public function version(): string
    {
        $version = exec("dpkg-query --show --showformat='\${source:Upstream-Version}' $this->package");

        return explode('+', (string) $version)[0];
    }

    public function role(): Role
    {
        return Role::Peer;
    }
}
