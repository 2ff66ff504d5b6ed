<?php

declare(strict_types=1);

namespace DistLock\Tests\Contract;

use DistLock\TimeoutException;

/** A key is any bytes, compared exactly. */
trait Keys
{
    /** @return array<string, array{string, string}> */
    public static function lookalikeKeys(): array
    {
        return [
            'the last of 1,024 bytes' => [str_repeat('k', 1023) . 'a', str_repeat('k', 1023) . 'b'],
            'case' => ['a', 'A'],
            'a trailing space' => ['a', 'a '],
            'what follows a NUL' => ["a\0b", "a\0c"],
            'bytes that are not UTF-8' => ["\xff", "\xfe"],
            'Unicode normalisation' => ["\u{e9}", "e\u{301}"],
            'braces' => ['{a}:b', 'a:b'],
            'unbalanced braces' => ['}{', '{}'],
            'percent-encoding' => ['a/b', 'a%2Fb'],
            'line ends' => ["a\r\n", "a\n"],
            'wildcards' => ['*%', 'ab'],
            'quotes' => ["a'\"", "a\\'\""],
            'number formats' => ['0', '00'],
        ];
    }

    /** @dataProvider lookalikeKeys */
    public function testKeysAreDistinctThatDifferOnlyIn(string $one, string $other): void
    {
        $this->lock(key: $one)->acquire();

        self::assertFalse($this->lock(key: $other)->isHeld());
        $this->assertTaken($one);
        $this->assertFree($other);
    }

    public function testAnExceptionCarriesABinaryKeyExactlyAndPrintsItEscaped(): void
    {
        $lock = $this->lock(wait: 0, key: "before\0\xff\nafter");
        $this->holder($lock);

        $timeout = self::assertThrows(TimeoutException::class, $lock->acquire(...), 'after');

        self::assertSame(["before\0\xff\nafter"], $timeout->getKeys());
        self::assertMatchesRegularExpression('/^[^\x00-\x1f]+$/Du', $timeout->getMessage());
    }

    public function testTheSameKeyUnderAnotherPrefixIsAnotherLock(): void
    {
        $first = $this->lock();
        $first->acquire();
        ini_set('distlock.prefix', 'other:');

        self::assertFalse($this->lock()->isHeld());
        $this->assertFree();
        self::assertTrue($first->isHeld());
    }
}
