<?php

declare(strict_types=1);

namespace DistLock\Tests\Model;

use DistLock\Tests\Harness\TestCase;
use DistLock\Tests\Model\Scripts\FrozenRedis;
use DistLock\Tests\Model\Scripts\Referee;
use DistLock\Tests\Model\Scripts\Scripts;
use DistLock\Tests\Model\Scripts\Traffic;

/** The Lua scripts under random requests, through their arguments and replies. */
final class ScriptsTest extends TestCase
{
    private const STEPS = 400;

    private static FrozenRedis $redis;
    /** @var array<string, string> */
    private static array $hashes;

    public static function setUpBeforeClass(): void
    {
        self::$redis = new FrozenRedis();
        self::$hashes = Scripts::load(self::$redis->server);
    }

    public static function tearDownAfterClass(): void
    {
        self::$redis->stop();
    }

    public static function seeds(): iterable
    {
        return Run::seeds('1-12');
    }

    /** @dataProvider seeds */
    public function testRandomRequestsFollowTheModelAndLeaveNothingBehind(int $seed): void
    {
        Run::of($seed, function (Run $run): void {
            $server = self::$redis->server;
            $server->call('FLUSHALL');
            // An earlier seed's subscriber would hear for a dead waiter that has the same token.
            $server->call('CLIENT', 'KILL', 'TYPE', 'pubsub');
            // Where TIME is denied, the scripts read the clock in another way.
            $server->call('ACL', 'SETUSER', 'default', $run->oneIn(4) ? '-time' : '+time');
            $scripts = new Scripts($server, self::$hashes, $run);
            $referee = new Referee(self::$redis, $scripts);
            $traffic = new Traffic($run, $referee, $scripts);

            for ($step = 0; $step < self::STEPS; $step++) {
                $traffic->step();
                $referee->compare();
            }

            if ($run->oneIn(2)) {
                $traffic->releaseEverything();
                self::assertSame([], preg_grep('/^(?!receipt:|void:)/', array_keys($scripts->expiries())));
            }
            $referee->pass($referee->horizon + 1 - $referee->now);
            self::assertSame([], $scripts->expiries());
        });
    }
}
