<?php

declare(strict_types=1);

namespace DistLock\Bridge;

use DistLock;
use SensitiveParameter;

/** Makes real locks on one store. */
final class DistLockFactory implements LockFactory
{
    private readonly Dsn $dsn;

    /** @param string|null $dsn Default: distlock.dsn, else DISTLOCK_DSN. */
    public function __construct(#[SensitiveParameter] ?string $dsn = null)
    {
        $this->dsn = new Dsn($dsn);
    }

    public function create(string|array $key, Options $options = new Options()): DistLock
    {
        return new DistLock($key, ...$this->arguments($options));
    }

    public function shared(string $key, Options $options = new Options()): DistLock
    {
        return DistLock::shared($key, ...$this->arguments($options));
    }

    public function semaphore(string $key, int $permits, Options $options = new Options()): DistLock
    {
        return DistLock::semaphore($key, $permits, ...$this->arguments($options));
    }

    /**
     * @return array{
     *     ttl: ?float, wait: ?float, dsn: ?string, renew: bool, maxHold: ?float, interrupt: bool, confirm: bool,
     * }
     */
    private function arguments(Options $options): array
    {
        return [
            'ttl' => $options->ttl,
            'wait' => $options->wait,
            'dsn' => $this->dsn->reveal(),
            'renew' => $options->renew,
            'maxHold' => $options->maxHold,
            'interrupt' => $options->interrupt,
            'confirm' => $options->confirm,
        ];
    }
}
