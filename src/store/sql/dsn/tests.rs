use std::time::Duration;

use super::super::config::Encryption;
use super::*;
use crate::store::Dsn;

const DEFAULTS: Defaults<'_> = Defaults {
    prefix: "distlock:",
    timeout: Duration::from_secs(2),
};

fn config(source: &str) -> Config {
    let url = match is_pdo(source) {
        true => pdo::as_url(source).unwrap(),
        false => source.into(),
    };
    Url::read(&url, |url| read(url, DEFAULTS)).unwrap()
}

#[test]
fn each_spelling_leads_to_the_same_locks() {
    let mysql = [
        "mysql://u:pw@h/db",
        "mysql://u:pw@h:3306/db?serverVersion=8.0.32&charset=utf8mb4",
        "mysql2://u@h/db?reconnect=true",
        "mysqli://u@h/db/",
        "pdo-mysql://u@H/db?useSSL=true&verifyServerCertificate=false",
        "mariadb://u@h/db?collation=utf8mb4_bin&strict=true&unix_socket=",
        "mysql:host=h;dbname=db;user=u;password=pw",
        "mysql:host=h; port=3306; dbname=db; charset=utf8mb4; user=u;",
    ];
    let postgres = [
        "postgres://u:pw@h/db",
        "postgresql://u:pw@h:5432/db?serverVersion=16&charset=utf8",
        "pdo-pgsql://u@h/db?sslmode=require&channel_binding=require",
        "pgsql://u@h/db?search_path=public,other&application_name=shop",
        "postgresql:///db?host=h&port=5432&user=u&connect_timeout=10",
        "postgres://db@h",
        "pgsql:host=h;port=5432;dbname=db;user=u;sslmode=verify-full",
        "pgsql:host=h dbname='db' user=u",
    ];
    for (sources, shown) in [
        (mysql, "mysql://h:3306/db/distlock"),
        (postgres, "postgres://h:5432/db/public.distlock"),
    ] {
        for source in sources {
            let dsn = Dsn::parse(source, DEFAULTS).unwrap();
            assert_eq!(dsn.to_string(), shown, "{source}");
        }
    }
}

#[test]
fn sockets_and_addresses_are_found() {
    for (source, address) in [
        (
            "mysql://u@localhost/d?unix_socket=/run/m.sock",
            "/run/m.sock",
        ),
        (
            "mysql:unix_socket=/run/m.sock;dbname=d;user=u",
            "/run/m.sock",
        ),
        ("mysql:host=h:3307;dbname=d;user=u", "h:3307"),
        ("postgres://u@/d?host=/run/pg", "/run/pg/.s.PGSQL.5432"),
        (
            "pgsql:host=/run/pg;port=6432;user=u",
            "/run/pg/.s.PGSQL.6432",
        ),
        ("pgsql:host=::1;user=u", "[::1]:5432"),
        ("mysql://u@[::1]:1/d", "[::1]:1"),
    ] {
        assert_eq!(config(source).address.to_string(), address, "{source}");
    }
}

#[test]
fn passwords_are_read_as_people_type_them() {
    for (source, password) in [
        ("mysql://u:p%40ss@h/d", "p@ss"),
        ("mysql://u:p@s:s@h/d", "p@s:s"),
        ("mysql://u:p/s#s@h/d", "p/s#s"),
        ("postgres://u:12/ss@h/d", "12/ss"),
        ("postgres://u@h/d?password=a%26b", "a&b"),
        (
            "mysql:host=h;dbname=d;user=u;password=a;;b %41+#@'",
            "a;b %41+#@'",
        ),
        (r"pgsql:host=h user=u password='a b;\'c'", "a b;'c"),
        ("pgsql:host=h;password=it's;user=u", "it's"),
        ("pgsql:host=h;user=u;password=a='b'", "a='b'"),
    ] {
        assert_eq!(config(source).password, password.as_bytes(), "{source}");
    }
}

#[test]
fn tls_options_mean_what_they_do_in_other_clients() {
    use Encryption::{IfOffered, Off, Required};
    // Whether the issuer and the name are checked.
    for (source, expected) in [
        ("mysql://u@h/d", (Off, true, true)),
        ("mysql://u@h/d?useSSL=true", (Required, true, true)),
        ("mysql://u@h/d?ssl_ca=/ca", (Required, true, true)),
        ("mysql://u@h/d?ssl[cafile]=/ca", (Required, true, true)),
        ("mysql://u@h/d?ssl-mode=REQUIRED", (Required, false, false)),
        (
            "mysql://u@h/d?ssl-mode=VERIFY_IDENTITY",
            (Required, true, true),
        ),
        (
            "mysql://u@h/d?useSSL=1&verifyServerCertificate=0",
            (Required, false, false),
        ),
        ("pgsql://u@h", (IfOffered, false, false)),
        ("pgsql://u@h?sslmode=disable", (Off, true, true)),
        ("pgsql://u@h?sslmode=require", (Required, false, false)),
        (
            "pgsql://u@h?sslmode=require&sslrootcert=/ca",
            (Required, true, false),
        ),
        (
            "pgsql://u@h?sslmode=require&channel_binding=require",
            (Required, true, true),
        ),
        ("pgsql://u@h?sslmode=verify-ca", (Required, true, false)),
        ("pgsql://u@h?sslrootcert=system", (Required, true, true)),
    ] {
        let Config {
            encryption, tls, ..
        } = config(source);
        let checks_issuer = !tls.trusts_any_issuer;
        let checks_name = checks_issuer && !tls.trusts_any_name;
        assert_eq!(
            (encryption, checks_issuer, checks_name),
            expected,
            "{source}"
        );
    }
}

#[test]
fn a_mistake_is_named_and_the_password_is_not() {
    let long_prefix = format!("mysql://u:secret@h/d?prefix={}", "p".repeat(1025));
    for (source, cause) in [
        ("mysql://u:secret@h", "names no database"),
        ("mysql://h/d", "names no user"),
        ("mysql:host=h;dbname=d", "names no user"),
        ("mysql://u:secret@/d", "names no host"),
        ("pgsql://u:secret@a,b/d", "several hosts"),
        ("pgsql://u:secret@h/d?dbname=e", "two different databases"),
        ("pgsql://u:secret@h/d?sslmode=maybe", "\"sslmode\" must be"),
        (
            "pgsql://u:secret@h/d?sslmode=require&ssl=false",
            "contradict",
        ),
        ("pgsql://u:secret@h/d?sslkey=/k", "needs \"sslcert\""),
        ("pgsql://u:secret@h/d?table=a%22b", "\"table\" must be"),
        ("mysql://u:secret@h/d?colour=red", "\"colour\" is unknown"),
        ("mysql://u:secret%00@h/d", "NUL"),
        ("mysql://u:p@ss/secret@h/d", "ambiguous"),
        ("mysql://u@h/d&password=secret", "before its password"),
        (
            "mysql:host=h;dbname=d;user=u;password=a;secret",
            "name=value",
        ),
        (
            "mysql:host=h;dbname=d;user=u;password=a;secret=b",
            "unknown option",
        ),
        (
            "pgsql:host=h user='u password='a;secret=b'",
            "quote is missing",
        ),
        ("pgsql:host=h user=u password='secret", "quote is missing"),
        (
            "pgsql:host=h user='u password=' secret=b'",
            "before its password",
        ),
        (&long_prefix, "prefix is longer"),
    ] {
        let error = Dsn::parse(source, DEFAULTS).err().unwrap();
        assert!(error.contains(cause), "{source}: {error}");
        assert!(!error.contains("secret"), "{source}: {error}");
    }
}
