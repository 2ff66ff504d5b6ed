<?php

declare(strict_types=1);

namespace DistLock\Torture\Check;

use DistLock\Torture\History\Section;

/** The sections of one key, in the order of their starts. */
final class Timeline
{
    /** @param list<Section> $sections */
    private function __construct(public readonly string $key, public readonly array $sections)
    {
    }

    /**
     * @param list<Section> $sections
     * @return list<self>
     */
    public static function ofEachKey(array $sections): array
    {
        $starts = array_map(static fn (Section $section): float => $section->start, $sections);
        asort($starts);
        $byKey = [];
        foreach (array_keys($starts) as $index) {
            foreach (array_keys($sections[$index]->fences) as $key) {
                $byKey[$key][] = $sections[$index];
            }
        }

        return array_map(static fn (string $key): self => new self($key, $byKey[$key]), array_keys($byKey));
    }

    /** The first later section that could not begin while the one at $index had the key. */
    public function successorOf(int $index): ?Section
    {
        for ($next = $index + 1; $next < count($this->sections); $next++) {
            if ($this->sections[$next]->conflictsWith($this->sections[$index])) {
                return $this->sections[$next];
            }
        }

        return null;
    }

    public function violation(Rule $rule, Section ...$sections): Violation
    {
        return new Violation($rule, "$this->key " . implode(' ', array_map(strval(...), $sections)));
    }
}
