<?php

declare(strict_types=1);

namespace DistLock\Bench\Report;

use DistLock\Bench\Suite\Catalog;

/**
 * A written introduction, then a section for each suite. The page is the only record of the figures,
 * so one suite can be measured again while the others stay.
 */
final class Page
{
    private const MARKER = "<!-- make bench writes everything below. -->\n";

    private readonly string $introduction;
    /** @var array<string, string> by title */
    private array $sections = [];

    /** @param string $earlier the page so far; figures from another machine are dropped */
    public function __construct(private readonly string $machine, string $earlier)
    {
        $parts = explode(self::MARKER, $earlier, 2);
        $this->introduction = $parts[0];
        $figures = $parts[1] ?? '';
        if (str_contains($figures, $machine)) {
            $this->sections = self::split('##', $figures);
        }
    }

    public function replace(string $title, string $section): void
    {
        $this->sections[$title] = trim($section);
    }

    public function text(): string
    {
        $figures = '';
        $methods = [];
        foreach ($this->ordered() as $title => $section) {
            foreach (self::split('###', $section) as $workload => $text) {
                $method = explode("\n", $text)[0];
                // A link by title leads to the first such heading.
                if (($methods[$workload] ?? null) === $method) {
                    $section = str_replace($method, 'As ' . self::link('above', $workload) . '.', $section);
                }
                $methods[$workload] ??= $method;
            }
            $figures .= "\n## $title\n\n$section\n";
        }

        return $this->introduction . self::MARKER . "\n$this->machine {$this->tally()}\n$figures";
    }

    /** @return list<Ratio> of each workload that has a peer, by its first figure */
    public function ratios(): array
    {
        [$ratios, $match] = [[], []];
        $pattern = '/^\| ' . Markdown::RATIO . ' \| ([\d.]+)x/m';
        foreach ($this->ordered() as $title => $section) {
            foreach (self::split('###', $section) as $workload => $text) {
                if (preg_match($pattern, $text, $match) === 1) {
                    $ratios[] = new Ratio($title, $workload, floatval($match[1]));
                }
            }
        }

        return $ratios;
    }

    private function tally(): string
    {
        [$met, $missed, $links] = [0, 0, []];
        foreach ($this->ordered() as $title => $section) {
            $met += substr_count($section, '| ' . Markdown::MET . ' |');
            $missed += substr_count($section, Markdown::MISSED);
            if (str_contains($section, Markdown::MISSED)) {
                $links[] = self::link($title, $title);
            }
        }

        return sprintf('%d of %d targets are met.', $met, $met + $missed)
            . ($links === [] ? '' : ' The others are under ' . implode(', ', $links) . '.');
    }

    /** @return array<string, string> */
    private function ordered(): array
    {
        $ordered = [];
        foreach (array_intersect(Catalog::TITLES, array_keys($this->sections)) as $title) {
            $ordered[$title] = $this->sections[$title];
        }

        return $ordered;
    }

    /** @return array<string, string> the text under each heading of a level */
    private static function split(string $level, string $text): array
    {
        $parts = [];
        foreach (array_slice(explode("\n$level ", $text), 1) as $part) {
            $title = explode("\n", $part)[0];
            $parts[$title] = trim(substr($part, strlen($title)));
        }

        return $parts;
    }

    private static function link(string $text, string $heading): string
    {
        $anchor = strtr((string) preg_replace('/[^\w -]/', '', strtolower($heading)), ' ', '-');

        return "[$text](#$anchor)";
    }
}
