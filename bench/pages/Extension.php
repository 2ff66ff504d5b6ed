<?php

declare(strict_types=1);

echo (new DistLock('order:' . mt_rand()))->synchronized(static fn (): string => 'done');
