<?php

declare(strict_types=1);

use DistLock\Support\Parcel;
use DistLock\Torture\Dice;
use DistLock\Torture\Worker\Assignment;
use DistLock\Torture\Worker\Worker;

require dirname(__DIR__, 2) . '/php-tests/bootstrap.php';

/** @var array{string, Assignment, string, int} $orders */
$orders = Parcel::unwrap($argv[1]);
[$name, $assignment, $directory, $seed] = $orders;
(new Worker($name, $assignment, $directory, new Dice($seed, $name)))->run();
