<?php

declare(strict_types=1);

namespace DistLock\Bench;

use DistLock\Bench\Report\Chart;
use DistLock\Bench\Report\Environment;
use DistLock\Bench\Report\Markdown;
use DistLock\Bench\Report\Page;
use DistLock\Bench\Suite\Catalog;
use DistLock\Bench\Suite\Suite;
use DistLock\Support\Clock;
use ReflectionClass;
use Throwable;

/** Runs suites, prints their figures, and saves the page and the chart after each. */
final class Runner
{
    public function __construct(private readonly Options $options)
    {
    }

    /** @return bool whether every suite ran to its end */
    public function run(): bool
    {
        $path = dirname(__DIR__) . ($this->options->publishes ? '/docs' : '/target/bench') . '/benchmarks';
        $machine = Environment::machine();
        $page = new Page($machine, $this->options->publishes ? (string) file_get_contents("$path.md") : '');
        if (!is_dir(dirname($path))) {
            mkdir(dirname($path), recursive: true);
        }
        echo "$machine\n\n";

        $failed = [];
        foreach ($this->options->suites as $name => $class) {
            $start = Clock::now();
            $title = Catalog::TITLES[$class] ?? $name;
            echo "## $title\n\n";
            try {
                $page->replace($title, $this->report((new ReflectionClass($class))->newInstance()));
                file_put_contents("$path.md", $page->text());
                file_put_contents("$path.svg", Chart::draw($page->ratios()));
            } catch (Throwable $error) {
                $failed[] = $name;
                fwrite(STDERR, "$name failed: {$error->getMessage()}\n");
                unset($error);
            }
            // Stops the suite's servers, which would disturb the next one.
            gc_collect_cycles();
            fprintf(STDERR, "%s took %.0f s\n\n", $name, Clock::now() - $start);
        }
        fwrite(STDERR, ($failed === [] ? "See $path.md and .svg" : 'Failed: --suites=' . implode(',', $failed)) . "\n");

        return $failed === [];
    }

    private function report(Suite $suite): string
    {
        $contenders = Options::pick($this->options->contenders, $suite->contenders());
        $blocks = [Environment::describe($suite, $contenders, $this->options->scale) . "\n"];
        echo $blocks[0], "\n";
        foreach (Options::pick($this->options->workloads, $suite->workloads()) as $workload) {
            $admitted = array_values(array_filter($contenders, $workload->admits(...)));
            if ($admitted !== []) {
                $rounds = min($workload->rounds(), $this->options->maxRounds);
                $results = Results::collect($workload, $admitted, $rounds, $this->options->scale);
                echo $blocks[] = Markdown::section($workload, $results), "\n";
            }
        }

        return implode("\n", $blocks);
    }
}
