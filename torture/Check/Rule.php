<?php

declare(strict_types=1);

namespace DistLock\Torture\Check;

enum Rule: string
{
    case Overlap = 'two conflicting successes overlapped';
    case Permits = 'a semaphore went over its permits';
    case StaleHold = 'a lock was still called held after its successor began';
    case RanOn = 'a holder ran on after its successor began';
    case FenceOrder = 'a later grant had no larger fence';
    case RefusedSuccess = 'the fenced counter refused a success';
    case LostUpdate = 'the fenced counter lost updates';
    case Blocked = 'a key was not obtainable within a lease';
    case LeftInStore = 'a key was left in the store';
    case LeftInWorker = 'threads or descriptors were left in a worker';
    case Breakdown = 'a worker crashed or got stuck';
}
