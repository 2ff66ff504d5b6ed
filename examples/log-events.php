<?php

/** Sends the lock's events to a PSR-3 logger. */

declare(strict_types=1);

use Psr\Log\AbstractLogger;
use Psr\Log\LogLevel;

// Debian's php-psr-log; with Composer, vendor/autoload.php.
require 'Psr/Log/autoload.php';

// Stands for your logger.
$logger = new class extends AbstractLogger {
    /** @param array<mixed> $context */
    public function log(mixed $level, mixed $message, array $context = []): void
    {
        echo json_encode([$level, $message, $context], JSON_INVALID_UTF8_SUBSTITUTE), "\n";
    }
};

DistLock::onEvent(function (array $event) use ($logger): void {
    $level = match ($event['type']) {
        'lost', 'store_error', 'release_failed' => LogLevel::ERROR,
        'timed_out', 'held_long' => LogLevel::WARNING,
        default => LogLevel::DEBUG,
    };
    $logger->log($level, 'Lock {key}: {type}', $event);
});

(new DistLock('order:42'))->synchronized(fn (): bool => true);
