<?php

declare(strict_types=1);

namespace DistLock\Support\Proxy;

use DistLock\Support\Clock;
use DistLock\Support\Loopback;
use DistLock\Support\Parcel;
use ReflectionMethod;

/** The event loop of the proxy's process. FaultProxy calls its public methods through standard input. */
final class Relay
{
    /** select() oversleeps by about this much, which would show in a delay of a millisecond. */
    private const TIMER_SLACK = 80e-6;
    /** On loopback only a frozen server's full backlog makes a connection wait, and the loop must not. */
    private const CONNECT_TIMEOUT = 0.05;

    /** @var array<int, Link> */
    private array $links = [];
    /** @var array<int, array{Fault, string, bool}> */
    private array $armed = [];
    /** @var array<string, string> */
    private array $translations = [];
    private bool $silenceNew = false;
    private bool $cutNew = false;
    private float $delay = 0.0;
    private int $connections = 0;
    private int $requests = 0;
    private string $counted = '';

    public function __construct(private int $serverPort)
    {
    }

    public function run(): void
    {
        $listener = Loopback::listen();
        echo Loopback::portOf($listener), "\n";
        while (!feof(STDIN)) {
            $timeout = $this->sendReplies();
            $ready = ['listener' => $listener, 'orders' => STDIN];
            foreach ($this->links as $id => $link) {
                $ready += array_filter(["client$id" => $link->client, "server$id" => $link->server]);
            }
            $none = null;
            stream_select($ready, $none, $none, $timeout === null ? null : 0, $timeout);

            foreach ($this->links as $id => $link) {
                if (isset($ready["server$id"])) {
                    $this->fromServer($link, (string) @fread($ready["server$id"], 65536));
                }
                if (isset($ready["client$id"])) {
                    $this->fromClient($link, (string) @fread($ready["client$id"], 65536));
                }
                if ($link->client === null && $link->server === null) {
                    unset($this->links[$id]);
                }
            }
            if (isset($ready['listener'])) {
                $this->accept($listener);
            }
            if (isset($ready['orders'])) {
                $this->obey((string) fgets(STDIN));
            }
            // A socket closes with its last reference.
            $ready = [];
        }
    }

    public function arm(Fault $fault, string $text, bool $cut): void
    {
        $this->armed[] = [$fault, $text, $cut];
    }

    public function armedFaults(): int
    {
        return count($this->armed);
    }

    public function deliverHeldBack(bool $awaitsReplies): void
    {
        foreach ($this->links as $link) {
            $link->deliverHeldBack($awaitsReplies);
        }
    }

    public function blackHole(bool $newToo): void
    {
        $this->silenceNew = $newToo;
        foreach ($this->links as $link) {
            $link->fail(false);
        }
    }

    public function cut(bool $newToo): void
    {
        $this->cutNew = $newToo;
        foreach ($this->links as $link) {
            $link->closeClient();
            $link->closeServer();
        }
    }

    public function delayReplies(float $seconds): void
    {
        $this->delay = $seconds;
    }

    public function retarget(int $serverPort): void
    {
        $this->serverPort = $serverPort;
    }

    public function translate(string $text, string $replacement): void
    {
        $this->translations[$text] = $replacement;
    }

    public function heal(): void
    {
        $this->silenceNew = $this->cutNew = false;
        $this->delay = 0.0;
        $this->armed = [];
    }

    public function connections(): int
    {
        return $this->connections;
    }

    public function requests(): int
    {
        return $this->requests;
    }

    public function countRequestsWith(string $text): void
    {
        $this->counted = $text;
        $this->requests = 0;
    }

    private function obey(string $line): void
    {
        if ($line !== '') {
            /** @var array{string, list<mixed>} $order */
            $order = Parcel::unwrap($line);
            echo (int) (new ReflectionMethod($this, $order[0]))->invokeArgs($this, $order[1]), "\n";
        }
    }

    /** @param resource $listener */
    private function accept($listener): void
    {
        $client = @stream_socket_accept($listener, 0);
        if ($client === false) {
            return;
        }
        $this->connections++;
        $isBlocked = $this->cutNew || $this->silenceNew;
        $server = $isBlocked ? null : Loopback::connect($this->serverPort, self::CONNECT_TIMEOUT);
        if ($server !== null || $this->silenceNew) {
            $link = $this->links[] = new Link($client, $server);
            $link->silent = $this->silenceNew;
            foreach (array_filter([$client, $server]) as $socket) {
                stream_set_read_buffer($socket, 0);
            }
        }
    }

    private function fromClient(Link $link, string $bytes): void
    {
        if ($bytes === '') {
            $link->closeClient();
            if (!$link->silent) {
                $link->closeServer();
            }

            return;
        }
        $this->requests += (int) str_contains($bytes, $this->counted);
        if ($link->silent || $link->server === null) {
            return;
        }
        $cut = $this->strike(Fault::HoldBackRequest, $bytes);
        if ($cut !== null) {
            $link->heldBack = $bytes;
            $link->fail($cut);

            return;
        }
        $link->cutAtReply ??= $this->strike(Fault::DropReply, $bytes);
        @fwrite($link->server, $bytes);
    }

    private function fromServer(Link $link, string $bytes): void
    {
        if ($bytes === '') {
            $link->closeServer();
        }
        if ($link->silent) {
            return;
        }
        $cut = $link->cutAtReply ?? $this->strike(Fault::DropServerMessage, $bytes);
        if ($cut === null) {
            $link->replies[] = [Clock::now() + $this->delay, strtr($bytes, $this->translations)];
        } else {
            $link->fail($cut);
        }
    }

    /** @return bool|null null if no such fault is armed for these bytes, else whether it cuts the connection */
    private function strike(Fault $wanted, string $bytes): ?bool
    {
        foreach ($this->armed as $index => [$fault, $text, $cut]) {
            if ($fault === $wanted && str_contains($bytes, $text)) {
                unset($this->armed[$index]);

                return $cut;
            }
        }

        return null;
    }

    /** @return int|null the microseconds to sleep before the next reply is due */
    private function sendReplies(): ?int
    {
        $next = INF;
        foreach ($this->links as $link) {
            $next = min($next, $link->sendReplies(Clock::now()) ?? INF);
        }

        return $next === INF ? null : (int) max(0, ($next - Clock::now() - self::TIMER_SLACK) * 1e6);
    }
}
