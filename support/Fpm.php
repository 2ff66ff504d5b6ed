<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/** A php-fpm. With one worker, each request meets what the last one left. PHP_FPM names the binary. */
final class Fpm
{
    // FastCGI's numbers for a role and for the types of record.
    private const RESPONDER = 1;
    private const BEGIN_REQUEST = 1;
    private const END_REQUEST = 3;
    private const PARAMS = 4;
    private const STDIN = 5;
    private const STDOUT = 6;

    public readonly string $socket;
    private readonly TempDir $directory;
    private readonly Process $master;

    /**
     * @param array<string, string> $ini
     * @param list<string> $extensions the other extensions to load
     */
    public function __construct(array $ini = [], int $workers = 1, array $extensions = [], bool $withDistlock = true)
    {
        $this->directory = new TempDir();
        $path = $this->directory->path;
        $this->socket = "$path/fpm.sock";
        file_put_contents("$path/fpm.conf", <<<CONF
            [global]
            error_log = $path/fpm.log
            [test]
            listen = $this->socket
            pm = static
            pm.max_children = $workers
            CONF);
        $binary = getenv('PHP_FPM') ?: self::binaryBesideThisPhp();
        $options = ['--nodaemonize', '--allow-to-run-as-root', '--fpm-config', "$path/fpm.conf"];
        $command = [$binary, ...Php::options($ini, $extensions, $withDistlock), ...$options];
        $this->master = new Process($command, log: "$path/fpm.log", hasWorkers: true);
        Clock::waitUntil(
            fn (): bool => !$this->master->isRunning() || str_contains($this->master->output(), 'ready to handle'),
            'php-fpm to start',
        );
        if (!$this->master->isRunning()) {
            throw new RuntimeException("$binary did not start. Is it installed?\n" . $this->master->output());
        }
    }

    /**
     * @param array<string, string> $parameters for $_SERVER
     * @return string the body of the response
     */
    public function request(string $script, array $parameters = []): string
    {
        $pairs = '';
        foreach ($parameters + ['SCRIPT_FILENAME' => $script, 'REQUEST_METHOD' => 'GET'] as $name => $value) {
            $pairs .= pack('NN', strlen($name) | 1 << 31, strlen($value) | 1 << 31) . $name . $value;
        }
        $socket = stream_socket_client("unix://$this->socket") ?: throw new RuntimeException('php-fpm is down');
        stream_set_timeout($socket, 20);
        $begin = [self::BEGIN_REQUEST, pack('nx6', self::RESPONDER)];
        foreach ([$begin, [self::PARAMS, $pairs], [self::PARAMS, ''], [self::STDIN, '']] as [$type, $content]) {
            fwrite($socket, pack('CCnnxx', 1, $type, 1, strlen($content)) . $content);
        }

        $response = '';
        do {
            $header = stream_get_contents($socket, 8) ?: throw new RuntimeException(
                "The worker did not finish the request:\n" . $this->master->output(),
            );
            /** @var array{type: int, length: int, padding: int} $record */
            $record = unpack('x/Ctype/x2/nlength/Cpadding', $header);
            $content = (string) stream_get_contents($socket, $record['length'] + $record['padding']);
            $response .= $record['type'] === self::STDOUT ? substr($content, 0, $record['length']) : '';
        } while ($record['type'] !== self::END_REQUEST);

        return explode("\r\n\r\n", $response, 2)[1] ?? '';
    }

    public function stop(): void
    {
        $this->master->signal(SIGTERM);
        $this->master->wait();
        $this->directory->remove();
    }

    private static function binaryBesideThisPhp(): string
    {
        $plain = dirname(PHP_BINARY, 2) . '/sbin/php-fpm';
        $versioned = $plain . PHP_MAJOR_VERSION . '.' . PHP_MINOR_VERSION;

        return is_file($versioned) ? $versioned : $plain;
    }
}
