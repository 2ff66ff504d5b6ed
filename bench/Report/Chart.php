<?php

declare(strict_types=1);

namespace DistLock\Bench\Report;

/** Ratios as bars on a logarithmic scale, to the right of 1 where distlock is ahead. */
final class Chart
{
    private const WIDTH = 760;
    private const ROW = 22;
    private const TOP = 64;
    /** The bars' range, which leaves room for their labels. */
    private const LEFT = 370;
    private const RIGHT = 700;
    private const TICKS = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300];
    // With a background of its own, it is legible even where the page's theme is not the browser's.
    private const STYLE = <<<'CSS'
        text { font-family: -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; font-size: 13px; fill: #1f2328 }
        .card { fill: #ffffff; stroke: #d1d9e0 } .grid { stroke: #d1d9e0 } .par { stroke: #59636e }
        .note { fill: #59636e } .ahead { fill: #0969da } .behind { fill: #bc4c00 } .bold { font-weight: bold }
        @media (prefers-color-scheme: dark) {
        text { fill: #f0f6fc } .card { fill: #0d1117; stroke: #3d444d } .grid { stroke: #3d444d }
        .par { stroke: #9198a1 } .note { fill: #9198a1 } .ahead { fill: #4493f8 } .behind { fill: #f0883e }
        }
        CSS;

    private function __construct(private readonly float $least, private readonly float $most)
    {
    }

    /** @param list<Ratio> $ratios */
    public static function draw(array $ratios): string
    {
        $values = [1.0, 3.0, ...array_map(static fn (Ratio $ratio): float => $ratio->value, $ratios)];
        $chart = new self(max(self::TICKS[0], min($values)), max($values));
        [$width, $bottom] = [self::WIDTH, self::TOP + self::ROW * count($ratios)];
        $height = $bottom + 32;

        $shapes = [
            '<style>' . self::STYLE . '</style>',
            sprintf('<rect class="card" x="0.5" y="0.5" width="%d" height="%d" rx="6"/>', $width - 1, $height - 1),
            self::text(16, 26, 'distlock against the best peer in each workload', 'bold'),
            self::text(16, 46, 'Throughput, or time for a hand-off. Right of 1x, distlock is faster.', 'note'),
            ...$chart->grid($bottom),
        ];
        $suite = null;
        foreach ($ratios as $row => $ratio) {
            $top = self::TOP + self::ROW * $row;
            if ($ratio->suite !== $suite) {
                $suite = $ratio->suite;
                $shapes[] = self::text(16, $top + 15, $suite, 'bold');
            }
            $shapes = [...$shapes, self::text(150, $top + 15, $ratio->workload), ...$chart->bar($ratio->value, $top)];
        }

        return "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"$width\" height=\"$height\" "
            . "viewBox=\"0 0 $width $height\">\n" . implode("\n", $shapes) . "\n</svg>\n";
    }

    /** @return list<string> */
    private function grid(int $bottom): array
    {
        $shapes = [];
        foreach (self::TICKS as $tick) {
            if ($tick >= $this->least && $tick <= $this->most) {
                [$x, $class] = [$this->x($tick), $tick === 1 ? 'par' : 'grid'];
                $shapes[] = sprintf('<path class="%s" d="M%d.5 %dV%d"/>', $class, $x, self::TOP, $bottom);
                $shapes[] = self::text($x, $bottom + 18, "{$tick}x", 'note', 'middle');
            }
        }

        return $shapes;
    }

    /** @return list<string> */
    private function bar(float $value, int $top): array
    {
        [$par, $end, $label] = [$this->x(1), $this->x($value), sprintf('%.2fx', $value)];
        $box = sprintf('x="%d" y="%d" width="%d" height="14"', min($par, $end), $top + 4, abs($end - $par) + 1);

        return $value >= 1
            ? ["<rect class=\"ahead\" $box/>", self::text($end + 6, $top + 15, $label)]
            : ["<rect class=\"behind\" $box/>", self::text($end - 5, $top + 15, $label, anchor: 'end')];
    }

    private function x(float $value): int
    {
        $share = log(max($value, $this->least) / $this->least) / log($this->most / $this->least);

        return (int) round(self::LEFT + $share * (self::RIGHT - self::LEFT));
    }

    private static function text(int $x, int $y, string $text, string $class = '', string $anchor = 'start'): string
    {
        $text = htmlspecialchars($text);

        return "<text x=\"$x\" y=\"$y\" class=\"$class\" text-anchor=\"$anchor\">$text</text>";
    }
}
