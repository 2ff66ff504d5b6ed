<?php

declare(strict_types=1);

namespace DistLock\Bridge\Symfony;

use DistLock\Bridge\JobScope;
use Symfony\Component\EventDispatcher\EventSubscriberInterface;
use Symfony\Component\HttpKernel\Event\RequestEvent;
use Symfony\Component\HttpKernel\KernelEvents;
use Symfony\Component\Messenger\Event\WorkerMessageReceivedEvent;
use Symfony\Component\Messenger\Event\WorkerRunningEvent;

/**
 * Releases the DistLock holds that a request or a message leaves behind in a long-lived worker.
 *
 * kernel.reset is the wrong moment: it comes only with the next request, and batch jobs call it under their locks.
 *
 * @internal
 */
final class WorkerSubscriber implements EventSubscriberInterface
{
    private const FIRST = 65_536;
    private const LAST = -65_536;

    /** Elsewhere the end of the request releases, and destructors can rely on their locks until then. */
    private const WORKER_SAPIS = ['cli', 'frankenphp'];

    private readonly JobScope $request;
    private readonly JobScope $message;

    public function __construct()
    {
        $this->request = new JobScope();
        $this->message = new JobScope();
    }

    /** @return array<string, array{string, int}> */
    public static function getSubscribedEvents(): array
    {
        return [
            KernelEvents::REQUEST => ['beginRequest', self::FIRST],
            KernelEvents::TERMINATE => ['endRequest', self::LAST],
            WorkerMessageReceivedEvent::class => ['beginMessage', self::FIRST],
            // Early, so that a lock which another listener takes for the worker is not the message's.
            WorkerRunningEvent::class => ['endMessage', self::FIRST],
        ];
    }

    public function beginRequest(RequestEvent $event): void
    {
        if ($event->isMainRequest() && in_array(PHP_SAPI, self::WORKER_SAPIS, true)) {
            $this->request->begin();
        }
    }

    public function endRequest(): void
    {
        $this->request->end();
    }

    public function beginMessage(): void
    {
        $this->message->begin();
    }

    public function endMessage(): void
    {
        $this->message->end();
    }
}
