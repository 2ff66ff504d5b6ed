<?php

declare(strict_types=1);

namespace DistLock\Support\Proxy;

/** A client's connection to the proxy, and its twin to the server. */
final class Link
{
    /** Nothing passes any more, not even the news that one side has closed. */
    public bool $silent = false;
    /** Null, or the next reply is to be lost, and this says whether the client is then cut. */
    public ?bool $cutAtReply = null;
    public string $heldBack = '';
    /** @var list<array{float, string}> bytes for the client, and when they are due; '' is the server's close */
    public array $replies = [];

    /**
     * @param resource|null $client
     * @param resource|null $server
     */
    public function __construct(public $client, public $server)
    {
    }

    public function fail(bool $cut): void
    {
        $this->silent = true;
        $this->replies = [];
        if ($cut) {
            $this->closeClient();
        }
    }

    /** @return float|null when the next reply is due */
    public function sendReplies(float $now): ?float
    {
        while ($this->replies !== [] && $this->replies[0][0] <= $now) {
            [, $bytes] = array_shift($this->replies);
            if ($bytes === '') {
                $this->closeClient();
            } elseif ($this->client !== null) {
                @fwrite($this->client, $bytes);
            }
        }

        return $this->replies[0][0] ?? null;
    }

    public function deliverHeldBack(bool $awaitsReply): void
    {
        if ($this->heldBack !== '' && $this->server !== null) {
            @fwrite($this->server, $this->heldBack);
            if ($awaitsReply) {
                fread($this->server, 65536);
            }
            $this->heldBack = '';
        }
    }

    public function closeClient(): void
    {
        $this->client = null;
    }

    public function closeServer(): void
    {
        $this->server = null;
    }
}
