<?xml version="1.0" encoding="UTF-8"?>
<phpunit bootstrap="php-tests/bootstrap.php"
         cacheResult="false"
         colors="true"
         convertDeprecationsToExceptions="true"
         beStrictAboutOutputDuringTests="true"
         enforceTimeLimit="true"
         defaultTimeLimit="60"
         failOnIncomplete="true"
         failOnRisky="true"
         failOnSkipped="true"
         failOnWarning="true">
    <testsuites>
        <testsuite name="all">
            <directory>php-tests</directory>
        </testsuite>
    </testsuites>
</phpunit>
