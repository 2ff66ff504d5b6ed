<?php

declare(strict_types=1);

require_once dirname(__DIR__, 2) . '/bridges/autoload.php';

// The frameworks are Debian's packages, on the include path.
require_once 'Illuminate/autoload.php';
require_once 'Symfony/Bundle/FrameworkBundle/autoload.php';
require_once 'Symfony/Component/Lock/autoload.php';
require_once 'Symfony/Component/Messenger/autoload.php';
