<?php

// The process behind DistLock\Support\FaultProxy. Usage: fault-proxy.php SERVER_PORT

declare(strict_types=1);

require dirname(__DIR__) . '/autoload.php';

(new DistLock\Support\Proxy\Relay((int) $argv[1]))->run();
