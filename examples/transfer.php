<?php

/**
 * Moves money between two accounts. Opposite transfers at once neither deadlock nor lose a cent.
 *
 *     php examples/transfer.php DIRECTORY FROM TO AMOUNT
 */

declare(strict_types=1);

$directory = $argv[1] ?? sys_get_temp_dir();
$from = $argv[2] ?? 'savings';
$to = $argv[3] ?? 'checking';
$amount = (int) ($argv[4] ?? 10);

// Stands for your database: a file for each account, which opens with 100.
$balance = fn (string $account): int => is_file("$directory/$account.balance")
    ? (int) file_get_contents("$directory/$account.balance")
    : 100;
$book = fn (string $account, int $change): mixed => file_put_contents(
    "$directory/$account.balance",
    (string) ($balance($account) + $change),
);

$transfer = function () use ($balance, $book, $from, $to, $amount): string {
    if ($balance($from) < $amount) {
        return "$from has too little";
    }
    // Even if the lock is lost, the second half follows the first.
    DistLock::uninterruptible(fn (): array => [$book($from, -$amount), $book($to, $amount)]);

    return "Moved $amount from $from to $to";
};

echo (new DistLock(["account:$from", "account:$to"]))->synchronized($transfer), "\n";
