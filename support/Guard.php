<?php

declare(strict_types=1);

namespace DistLock\Support;

use RuntimeException;

/**
 * Clean-up that happens even after SIGKILL: a shell waits on a pipe from this process,
 * and runs its script when the pipe closes without a word.
 */
final class Guard
{
    /** @var resource */
    private $shell;
    /** @var resource */
    private $pipe;

    /** @param string $argument the script's $1 */
    public function __construct(string $script, string $argument)
    {
        $command = ['sh', '-c', "trap '' HUP INT TERM; read -r _ || { $script; }", 'guard', $argument];
        $null = ['file', '/dev/null', 'w'];
        $this->shell = proc_open($command, [['pipe', 'r'], $null, $null], $pipes)
            ?: throw new RuntimeException('Cannot start sh');
        $this->pipe = $pipes[0];
    }

    public function dismiss(): void
    {
        if (is_resource($this->pipe)) {
            fwrite($this->pipe, "\n");
            proc_close($this->shell);
        }
    }
}
