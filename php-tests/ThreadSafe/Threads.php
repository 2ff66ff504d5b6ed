<?php

declare(strict_types=1);

namespace DistLock\Tests\ThreadSafe;

use Closure;
use DistLock\LockLostException;
use DistLock\NotHeldException;
use DistLock\Support\Clock;
use DistLock\Support\Php;
use DistLock\Support\Process;
use DistLock\Support\TempDir;
use DistLock\Support\ZooKeeperServer;
use DistLock\Tests\Harness\Backend;
use DistLock\Tests\Harness\EtcdBackend;
use DistLock\Tests\Harness\FileBackend;
use DistLock\Tests\Harness\RedisBackend;
use DistLock\Tests\Harness\RedisCase;
use DistLock\Tests\Harness\SqlBackend;
use DistLock\Tests\Harness\ZooKeeperBackend;

/** Several PHP threads in one process. It needs a thread-safe libphp, so only scripts/test-matrix runs it. */
final class Threads extends RedisCase
{
    private static TempDir $build;
    private TempDir $directory;
    private Process $host;
    /** @var resource */
    private $door;

    public static function setUpBeforeClass(): void
    {
        self::$build = new TempDir();
        $command = 'cc $(php-config --includes) -D_GNU_SOURCE "$1" -o "$2/host" -L"$3" -Wl,-rpath,"$3" -lphp -pthread';
        $source = dirname(__DIR__) . '/fixtures/thread-host.c';
        $compiler = new Process(['sh', '-c', $command, 'sh', $source, self::$build->path, PHP_PREFIX . '/lib']);
        self::assertSame(0, $compiler->wait(60.0), $compiler->output());
    }

    protected function setUp(): void
    {
        parent::setUp();
        $this->directory = new TempDir();
        $path = $this->directory->path;
        file_put_contents("$path/php.ini", sprintf('extension="%s"', Php::extension()));
        $this->door = stream_socket_server("unix://$path/door");
        $this->host = new Process([self::$build->path . '/host', self::fixture('obey')], [
            'PHPRC' => $path,
            'TEST_SOCKET' => "unix://$path/door",
            'DISTLOCK_DSN' => $this->store()->faultyDsn(),
            'KEY' => $this->key,
        ]);
    }

    protected function assertPostConditions(): void
    {
        $this->host->writeLine('0');
        self::outputOf($this->host);
    }

    protected function tearDown(): void
    {
        $this->host->kill();
        parent::tearDown();
    }

    public function testTwoThreadsOfOneProcessAreTwoOwners(): void
    {
        [$first, $second] = [$this->thread(), $this->thread()];
        self::assertSame($this->ask($first, 'getmypid()'), $this->ask($second, 'getmypid()'));

        self::assertTrue($this->ask($first, '$lock->tryAcquire()'));
        self::assertSame([false, false], $this->ask($second, '[$lock->tryAcquire(), $lock->isHeld()]'));
        self::assertSame(NotHeldException::class, $this->ask($second, '$lock->release()'));

        fwrite($second, "\$lock->tryAcquire(15)\n");
        Clock::waitUntil(fn () => $this->store()->waiterCount($this->key) === 1, 'the second thread to queue');
        $this->ask($first, '$lock->release()');
        self::assertTrue($this->answer($second));
    }

    public function testAResetOrTheEndOfARequestReleasesOnlyThatThreadsHolds(): void
    {
        [$holder, $other] = [$this->thread(), $this->thread(requests: 2)];
        $this->ask($holder, '$lock->acquire()');

        $this->ask($other, '[DistLock::reset(), (new DistLock("other"))->acquire()]');
        fclose($other);
        $other = $this->request();

        $this->assertFree('other');
        $this->assertTaken();
        self::assertTrue($this->ask($holder, '$lock->isHeld()'));
    }

    public function testSettingsAndListenersBelongToOneThread(): void
    {
        [$first, $second] = [$this->thread(), $this->thread()];
        $this->ask($first, '[ini_set("distlock.ttl", "500"), DistLock::onEvent(fn ($it) => $answer($it["key"]))]');

        $remaining = $this->ask($second, '(new DistLock("b"))->synchronized(fn ($it) => $it->remaining())');
        self::assertLessThan(10, $remaining);
        self::assertSame('a', $this->ask($first, '($lock = new DistLock("a"))->acquire()'));
        $this->answer($first);
        self::assertGreaterThan(400, $this->ask($first, '$lock->remaining()'));
    }

    public function testALossInterruptsOnlyTheThreadThatHeldTheLock(): void
    {
        [$loser, $bystander] = [$this->thread(), $this->thread()];
        $section = '(new DistLock(%s, 3))->synchronized(function () use ($answer, $test) {'
            . ' $answer("in"); stream_set_blocking($test, false); while (!fgets($test)) { usleep(1000); }'
            . ' return "done"; })';
        $this->ask($loser, sprintf($section, "'$this->key'"));
        $this->ask($bystander, sprintf($section, "'other'"));

        $this->lock()->forceRelease();

        self::assertSame(LockLostException::class, $this->answer($loser));
        self::assertSame('done', $this->ask($bystander, 'finish'));
    }

    public function testThreadsThatContendLoseNoUpdate(): void
    {
        $counter = "{$this->directory->path}/counter";
        file_put_contents($counter, '0');
        $increment = "fn () => file_put_contents('$counter', file_get_contents('$counter') + 1)";
        $threads = array_map(fn () => $this->thread(), range(1, 4));

        foreach ($threads as $thread) {
            fwrite($thread, "count(array_map(fn () => \$lock->synchronized($increment), range(1, 100)))\n");
        }

        self::assertSame([100, 100, 100, 100], array_map($this->answer(...), $threads));
        self::assertSame('400', file_get_contents($counter));
    }

    /** @return array<string, array{Closure(): Backend}> */
    public static function stores(): array
    {
        return [
            'Redis' => [fn () => new RedisBackend()],
            'file' => [fn () => new FileBackend()],
            'MySQL' => [SqlBackend::mysql(...)],
            'PostgreSQL' => [SqlBackend::postgres(...)],
            'etcd' => [fn () => new EtcdBackend()],
            'ZooKeeper' => [fn () => new ZooKeeperBackend([ZooKeeperServer::start()])],
        ];
    }

    /** @dataProvider stores */
    public function testAThreadThatEndsLeavesNoHoldNoWatchdogAndNoConnection(Closure $start): void
    {
        $store = $start();
        $use = "ini_set('distlock.dsn', '{$store->dsn()}')";
        $resources = fn () => array_map(fn ($it) => count(scandir("/proc/{$this->host->pid}/$it")), ['task', 'fd']);
        // This one stays, and starts whatever the whole process shares.
        $witness = $this->thread();
        $this->ask($witness, "[$use, (new DistLock('key', 30))->synchronized(fn () => 1)]");
        $before = $resources();

        // A wait is shorter than the lease, so each must find the key released.
        foreach (range(1, 3) as $round) {
            $unconfirmed = "(new DistLock('key', 30, 15, confirm: false))->synchronized(fn () => true)";
            self::assertTrue($this->ask($this->thread(), "[$use, $unconfirmed][1]"));
            self::assertTrue($this->ask($this->thread(), "[$use, (new DistLock('key', 30))->tryAcquire(15)][1]"));
        }

        Clock::waitUntil(fn () => $resources() === $before, 'the threads and descriptors to go');
        $store->shutDown();
    }

    public function testAReleaseThatFailedIsFinishedAfterItsThreadHasEnded(): void
    {
        $threads = fn () => count(scandir("/proc/{$this->host->pid}/task"));
        $holder = $this->thread();
        $this->ask($holder, '($lock = new DistLock(getenv("KEY"), 50))->acquire()');
        $before = $threads();

        $this->network()->cutAll();
        fclose($holder);
        Clock::waitUntil(fn () => $threads() < $before, 'the thread to end');
        $this->network()->heal();

        $this->assertFreeSoon();
        Clock::waitUntil(fn () => $threads() === $before - 2, 'its watchdog to end');
    }

    /** @return resource its first request, which ends when this is closed */
    private function thread(int $requests = 1)
    {
        $this->host->writeLine((string) $requests);

        return $this->request();
    }

    /** @return resource */
    private function request()
    {
        return @stream_socket_accept($this->door, 20) ?: self::fail('No request began: ' . $this->host->output());
    }

    /** @param resource $request */
    private function ask($request, string $expression): mixed
    {
        fwrite($request, "$expression\n");

        return $this->answer($request);
    }

    /** @param resource $request */
    private function answer($request): mixed
    {
        stream_set_timeout($request, 30);

        return json_decode(fgets($request) ?: self::fail('No answer: ' . $this->host->output()));
    }
}
