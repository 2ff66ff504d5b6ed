<?php

/** A write that was held up until after the next holder's is refused by the database itself. */

declare(strict_types=1);

$database = new PDO('sqlite::memory:');
$database->exec('CREATE TABLE reports (id INTEGER PRIMARY KEY, body TEXT, fence BIGINT NOT NULL)');
$database->exec("INSERT INTO reports VALUES (7, '', 0)");

$write = function (string $body, int $fence) use ($database): void {
    /** @var PDOStatement $update */
    $update = $database->prepare('UPDATE reports SET body = ?, fence = ? WHERE id = 7 AND fence <= ?');
    $update->execute([$body, $fence, $fence]);
    echo $body, $update->rowCount() === 1 ? ": written\n" : ": refused\n";
};

$lock = new DistLock('report:7');

// The first holder's statement is stuck on its way, and its hold ends.
$oldFence = $lock->synchronized(fn (DistLock $lock): int => $lock->fence());

$lock->synchronized(fn (DistLock $lock) => $write('The new report', $lock->fence()));

$write('The old report', $oldFence);
