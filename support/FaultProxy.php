<?php

declare(strict_types=1);

namespace DistLock\Support;

use DistLock\Support\Proxy\Fault;
use RuntimeException;

/**
 * A TCP proxy to a loopback port, in a process of its own, that fails on demand.
 * Each order has taken effect when its method returns.
 *
 * TCP never skips bytes, so a connection that loses a message carries nothing more:
 * it goes silent, or with $cut the client sees it close.
 */
final class FaultProxy
{
    public readonly int $port;

    private function __construct(private readonly Process $process)
    {
        $this->port = (int) $process->readLine();
    }

    public static function start(int $serverPort): self
    {
        return new self(new Process([PHP_BINARY, '-n', __DIR__ . '/bin/fault-proxy.php', (string) $serverPort]));
    }

    /** The next request that contains $text reaches the server, but its reply is lost. */
    public function dropReplyTo(string $text, bool $cut = false): void
    {
        $this->order('arm', Fault::DropReply, $text, $cut);
    }

    /** The next request that contains $text never reaches the server, unless deliverHeldBack() follows. */
    public function holdBackRequest(string $text, bool $cut = false): void
    {
        $this->order('arm', Fault::HoldBackRequest, $text, $cut);
    }

    /** The next bytes from the server that contain $text, such as a notification, are lost. */
    public function dropServerMessage(string $text, bool $cut = false): void
    {
        $this->order('arm', Fault::DropServerMessage, $text, $cut);
    }

    /** Hands the server the requests that were held back, and by default waits until it has answered them. */
    public function deliverHeldBack(bool $awaitsReplies = true): void
    {
        $this->order('deliverHeldBack', $awaitsReplies);
    }

    /** How many of the one-off faults above have yet to strike. */
    public function armedFaults(): int
    {
        return $this->order('armedFaults');
    }

    /** The open connections go silent for good, as when a firewall forgets them. New ones work. */
    public function blackHoleExisting(): void
    {
        $this->order('blackHole', false);
    }

    /** The open connections go silent for good, and so does each one made before heal(). */
    public function blackHoleAll(): void
    {
        $this->order('blackHole', true);
    }

    /** Closes the open connections. New ones work. */
    public function cutExisting(): void
    {
        $this->order('cut', false);
    }

    /** Closes the open connections, and each one made before heal(). */
    public function cutAll(): void
    {
        $this->order('cut', true);
    }

    public function delayReplies(float $seconds): void
    {
        $this->order('delayReplies', $seconds);
    }

    /** New connections go to another server, as when a host name follows a failover. */
    public function retarget(int $serverPort): void
    {
        $this->order('retarget', $serverPort);
    }

    /** From now on, replaces $text in what the server sends: for a server that tells clients where to connect. */
    public function translate(string $text, string $replacement): void
    {
        $this->order('translate', $text, $replacement);
    }

    /** New connections work again, the delay ends and armed faults are forgotten. */
    public function heal(): void
    {
        $this->order('heal');
    }

    /** How many connections clients have made so far. */
    public function connections(): int
    {
        return $this->order('connections');
    }

    /** How many times clients have sent something so far: a pipeline written at once counts once. */
    public function requests(): int
    {
        return $this->order('requests');
    }

    /** Starts requests() again from zero, counting only those that contain $text. */
    public function countRequestsWith(string $text): void
    {
        $this->order('countRequestsWith', $text);
    }

    public function stop(): void
    {
        $this->process->kill();
    }

    private function order(string $method, Fault|string|int|float|bool ...$arguments): int
    {
        $this->process->writeLine(Parcel::wrap([$method, $arguments]));
        $answer = $this->process->readLine();

        return is_numeric($answer) ? (int) $answer : throw new RuntimeException(
            "The proxy failed: $answer" . $this->process->output(),
        );
    }
}
