<?php

declare(strict_types=1);

namespace DistLock\Bench\Web;

use DistLock\Support\Clock;
use DistLock\Support\Fpm;
use DistLock\Support\Loopback;
use DistLock\Support\Process;
use DistLock\Support\TempDir;
use RuntimeException;

/** A throwaway nginx on the loopback interface, which hands every request to one script. */
final class Nginx
{
    private const BINARY = '/usr/sbin/nginx';

    private readonly int $port;
    private readonly TempDir $directory;
    private readonly Process $process;

    /** @param array<string, string> $parameters for FastCGI */
    public function __construct(Fpm $pool, string $script, array $parameters)
    {
        $this->port = Loopback::freePort();
        $this->directory = new TempDir();
        $path = $this->directory->path;
        $settings = '';
        foreach (['client_body', 'fastcgi', 'proxy', 'scgi', 'uwsgi'] as $module) {
            $settings .= "{$module}_temp_path $path;\n";
        }
        foreach (['SCRIPT_FILENAME' => $script] + $parameters as $name => $value) {
            $settings .= "fastcgi_param $name \"$value\";\n";
        }
        file_put_contents("$path/nginx.conf", <<<CONF
            daemon off;
            master_process off;
            pid $path/nginx.pid;
            events {}
            http {
                access_log off;
                include /etc/nginx/fastcgi_params;
                $settings
                server {
                    listen 127.0.0.1:$this->port;
                    location / { fastcgi_pass unix:$pool->socket; }
                }
            }
            CONF);
        $this->process = new Process([self::BINARY, '-e', 'stderr', '-c', "$path/nginx.conf"], log: "$path/log");
        Clock::waitUntil(fn (): bool => Loopback::connect($this->port) !== null, 'nginx to start');
    }

    public static function version(): string
    {
        return basename((string) exec(self::BINARY . ' -v 2>&1'));
    }

    /** Loads it with wrk. */
    public function requestsPerSecond(int $connections, int $seconds): float
    {
        $wrk = new Process(['wrk', '-t1', "-c$connections", "-d{$seconds}s", "http://127.0.0.1:$this->port/"]);
        // Polling for its end would take CPU from the load.
        Clock::sleep($seconds);
        $wrk->wait();
        $report = $wrk->output();
        if (preg_match('/Non-2xx|Socket errors/', $report) || !preg_match('~Requests/sec: *(\S+)~', $report, $match)) {
            throw new RuntimeException("Requests failed:\n$report" . substr($this->process->output(), 0, 1000));
        }

        return floatval($match[1]);
    }
}
