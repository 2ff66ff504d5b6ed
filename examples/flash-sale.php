<?php

/**
 * A flash sale: twenty processes sell fifty tickets, first without a lock and then with one.
 *
 *     DISTLOCK_DSN=redis://127.0.0.1:6379 php examples/flash-sale.php
 */

declare(strict_types=1);

$stock = 50;
$sellers = 20;

// Stands for your database: a file that grows by one byte with each order.
$orders = (string) tempnam(sys_get_temp_dir(), 'orders');
$ticketsSold = fn (): int => strlen((string) file_get_contents($orders));

// Checks the stock, then acts on it. Another process can sell the same ticket in between.
$sellTicket = function () use ($stock, $orders, $ticketsSold): bool {
    if ($ticketsSold() >= $stock) {
        return false;
    }
    usleep(5_000); // the payment
    file_put_contents($orders, '.', FILE_APPEND);

    return true;
};

// The whole fix: one process at a time, on any number of hosts.
$sellTicketUnderLock = fn (): bool => (new DistLock('stock:tickets'))->synchronized($sellTicket);

$runSale = function (string $title, Closure $sell) use ($stock, $sellers, $orders, $ticketsSold): bool {
    file_put_contents($orders, '');
    for ($seller = 0; $seller < $sellers; $seller++) {
        if (pcntl_fork() === 0) {
            do {
                $inStock = $sell() === true;
            } while ($inStock);
            exit(0);
        }
    }
    $failures = $status = 0;
    for ($seller = 0; $seller < $sellers; $seller++) {
        pcntl_wait($status);
        $failures += (int) ($status !== 0);
    }

    $sold = $ticketsSold();
    $outcome = $failures > 0 ? "$failures sellers failed" : ($sold === $stock ? 'exact' : 'oversold');
    printf("%-17s %d of %d tickets sold: %s\n", $title, $sold, $stock, $outcome);

    return $outcome === 'exact';
};

$runSale('Without the lock:', $sellTicket);
$exact = $runSale('With the lock:', $sellTicketUnderLock);

unlink($orders);
exit($exact ? 0 : 1);
