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
        <testsuite name="extension">
            <directory>php-tests/Extension</directory>
        </testsuite>
        <testsuite name="redis">
            <directory>php-tests/Redis</directory>
        </testsuite>
    </testsuites>
</phpunit>
