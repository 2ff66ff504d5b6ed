<?php

declare(strict_types=1);

namespace DistLock\Tests\Bridges\Symfony;

use Closure;
use DistLock\Bridge\LockFactory;
use DistLock\Bridge\Symfony\DistLockBundle;
use Psr\Log\NullLogger;
use Symfony\Bundle\FrameworkBundle\Console\Application;
use Symfony\Bundle\FrameworkBundle\FrameworkBundle;
use Symfony\Component\Config\Loader\LoaderInterface;
use Symfony\Component\Console\Input\ArrayInput;
use Symfony\Component\Console\Output\NullOutput;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\HttpKernel\Kernel;

/** A Symfony application whose requests and messages are closures. */
final class App extends Kernel
{
    /**
     * @param string|list<string> $lock the value of framework.lock
     * @param array<string, mixed> $parameters
     */
    public function __construct(
        private readonly string $directory,
        private readonly string|array $lock,
        private readonly array $parameters = [],
    ) {
        parent::__construct('app' . bin2hex(random_bytes(4)), false);
        $this->boot();
    }

    public function registerBundles(): iterable
    {
        return [new FrameworkBundle(), new DistLockBundle()];
    }

    public function registerContainerConfiguration(LoaderInterface $loader): void
    {
        $loader->load(function (ContainerBuilder $container): void {
            $container->loadFromExtension('framework', [
                'secret' => 'test',
                'lock' => $this->lock,
                'messenger' => [
                    'transports' => ['jobs' => ['dsn' => 'in-memory://', 'retry_strategy' => ['max_retries' => 0]]],
                    'routing' => [Closure::class => 'jobs'],
                ],
            ]);
            $container->getParameterBag()->add($this->parameters);
            $container->register('logger', NullLogger::class);
            $container->register(Handler::class)->addTag('messenger.message_handler');
            foreach (['lock.factory', 'messenger.default_bus', LockFactory::class] as $id) {
                $container->setAlias("public.$id", $id)->setPublic(true);
            }
        });
    }

    public function getProjectDir(): string
    {
        return $this->directory;
    }

    public function service(string $id): object
    {
        return $this->container->get("public.$id");
    }

    /** Sends each job, and has messenger:consume handle them all. */
    public function consume(Closure ...$jobs): void
    {
        array_map($this->service('messenger.default_bus')->dispatch(...), $jobs);
        $console = new Application($this);
        $console->setAutoExit(false);
        $console->setCatchExceptions(false);
        $input = ['command' => 'messenger:consume', 'receivers' => ['jobs'], '--limit' => count($jobs)];
        $console->run(new ArrayInput($input), new NullOutput());
    }

    /** What a long-lived runtime does with each request. */
    public function serve(Closure $controller, int $type = self::MAIN_REQUEST): void
    {
        $request = new Request(attributes: ['_controller' => function () use ($controller): Response {
            $controller();

            return new Response();
        }]);
        $response = $this->handle($request, $type, catch: false);
        if ($type === self::MAIN_REQUEST) {
            $this->terminate($request, $response);
        }
    }
}
