<?xml version="1.0"?>
<ruleset name="distlock">
    <file>.</file>
    <exclude-pattern type="relative">^(target|vendor)/*</exclude-pattern>
    <!-- What phpize leaves. -->
    <exclude-pattern type="relative">^(build/|run-tests)</exclude-pattern>
    <arg name="extensions" value="php"/>
    <arg name="basepath" value="."/>
    <arg value="s"/>

    <rule ref="PSR12"/>
    <rule ref="Generic.PHP.RequireStrictTypes"/>

    <!-- The stub declares the whole API in one file, and its main class has no namespace. -->
    <rule ref="PSR1.Classes.ClassDeclaration">
        <exclude-pattern>stubs/*</exclude-pattern>
        <exclude-pattern>support/bin/distlock.php</exclude-pattern>
    </rule>

    <!-- The tool is one file. Linters skip a name without an extension, and so get this link to it. -->
    <rule ref="PSR1.Files.SideEffects">
        <exclude-pattern>support/bin/distlock.php</exclude-pattern>
    </rule>
</ruleset>
