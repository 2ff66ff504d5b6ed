<?php

/** A scrape target for Prometheus. Serve it from the FPM master whose workers take the locks. */

declare(strict_types=1);

header('Content-Type: text/plain; version=0.0.4');
echo DistLock::metrics();
