<?php

declare(strict_types=1);

namespace DistLock\Support\Proxy;

/** A fault that strikes once, at the first message that matches. */
enum Fault
{
    case DropReply;
    case HoldBackRequest;
    case DropServerMessage;
}
