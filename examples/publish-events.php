<?php

/**
 * Publishes the lock's events to a message queue, here a Redis stream.
 *
 *     php examples/publish-events.php [PORT]
 */

declare(strict_types=1);

$queue = new Redis();
$queue->connect('127.0.0.1', (int) ($argv[1] ?? 6379));

/** @var ArrayObject<int, string> $messages */
$messages = new ArrayObject();

// The listener runs while the lock is held, so it only collects.
DistLock::onEvent(fn (array $event) => $messages->append((string) json_encode($event, JSON_INVALID_UTF8_SUBSTITUTE)));

register_shutdown_function(function () use ($queue, $messages): void {
    foreach ($messages as $message) {
        $queue->xAdd('lock-events', '*', ['event' => $message], 100_000, true);
    }
});

(new DistLock('order:42'))->synchronized(fn (): bool => true);
