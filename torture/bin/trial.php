<?php

declare(strict_types=1);

use DistLock\Support\Parcel;
use DistLock\Torture\Plan;
use DistLock\Torture\Trial;

require dirname(__DIR__, 2) . '/php-tests/bootstrap.php';

/** @var Plan $plan */
$plan = Parcel::unwrap($argv[1]);
echo Parcel::wrap(Trial::run($plan));
