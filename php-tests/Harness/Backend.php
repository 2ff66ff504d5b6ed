<?php

declare(strict_types=1);

namespace DistLock\Tests\Harness;

/** A running store, as the contract suite sees it. For several servers, each method acts on all of them. */
interface Backend
{
    public function dsn(): string;

    /** The same store, reached through network(). */
    public function faultyDsn(): string;

    public function network(): Network;

    /** The shortest lease that the store grants and that a loaded machine can still renew in time. */
    public function shortLease(): float;

    /** How many processes are queued for the key. */
    public function waiterCount(string $key): int;

    /** @return list<string> the name of every key, row or node in the store */
    public function storedNames(): array;

    /** Deletes all data, as a flush does. */
    public function wipe(): void;

    public function freeze(): void;

    public function resume(): void;

    public function crash(): void;

    /** Starts the store again at the same address, without its data. */
    public function restartEmpty(): void;

    /** Undoes whatever a test did to the store and the network. */
    public function recover(): void;

    public function shutDown(): void;
}
