<?php

declare(strict_types=1);

namespace DistLock\Bridge;

use SensitiveParameter;
use SensitiveParameterValue;

/**
 * A DSN that no dump of its holder shows. Null stands for the extension's own setting.
 *
 * @internal
 */
final class Dsn
{
    private readonly SensitiveParameterValue $value;

    public function __construct(#[SensitiveParameter] ?string $dsn)
    {
        $this->value = new SensitiveParameterValue($dsn);
    }

    public function reveal(): ?string
    {
        /** @var string|null */
        return $this->value->getValue();
    }
}
