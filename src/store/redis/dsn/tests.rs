use std::time::Duration;

use super::*;
use crate::store::Dsn;

const DEFAULTS: Defaults<'_> = Defaults {
    prefix: "distlock:",
    timeout: Duration::from_secs(2),
};

fn config(source: &str) -> Config {
    Url::read(source, |url| read(url, DEFAULTS)).unwrap_or_else(|error| panic!("{source}: {error}"))
}

#[test]
fn other_clients_forms_lead_to_the_same_server() {
    for (source, expected) in [
        ("redis://h", "redis://h:6379/0"),
        (" \"REDIS://H:6380/2/\"\n", "redis://h:6380/2"),
        ("redis://[::1]:6379", "redis://[::1]:6379/0"),
        ("redis://my_redis", "redis://my_redis:6379/0"),
        ("valkeys://h?dbindex=2", "rediss://h:6379/2"),
        ("redis://h/2?database=2", "redis://h:6379/2"),
        ("h:6379", "redis://h:6379/0"),
        ("redis:6379", "redis://redis:6379/0"),
        ("tls://h", "rediss://h:6379/0"),
        (
            "tcp://h:1?auth=pw&database=2&prefix=x&weight=1&timeout=0",
            "redis://h:1/2",
        ),
        (
            "redis://h?read_timeout=1&persistent=1&class=Redis&failover=slaves",
            "redis://h:6379/0",
        ),
        ("/run/r.sock", "redis:///run/r.sock/0"),
        ("redis://pw@/run/r.sock/3", "redis:///run/r.sock/3"),
        ("redis:///run/a@b.sock", "redis:///run/a@b.sock/0"),
        ("redis:?host[/run/r.sock:]", "redis:///run/r.sock/0"),
        ("unix:/run/r.sock", "redis:///run/r.sock/0"),
        ("unix:///run/r.sock?database=1", "redis:///run/r.sock/1"),
        (
            "redis+sentinel://b,a:1/main/2",
            "redis+sentinel://a:1,b:26379/main/2",
        ),
        (
            "redis:pw@?host[a:1]&host[b:2]&redis_sentinel=m",
            "redis+sentinel://a:1,b:2/m/0",
        ),
        (
            "redis:?host[a:1]&host[[::1]:2]&redis_cluster=true",
            "redis+cluster://[::1]:2,a:1",
        ),
        (
            "seed[]=a:1&seed[]=b:2&auth=pw&stream[verify_peer]=0",
            "rediss+cluster://a:1,b:2",
        ),
        (
            "redlock://c,a,b",
            "quorum(redis://a:6379/0 redis://b:6379/0 redis://c:6379/0)",
        ),
    ] {
        let shown = Dsn::parse(source, DEFAULTS).map(|dsn| dsn.to_string());
        assert_eq!(shown.as_deref(), Ok(expected), "{source}");
    }
}

#[test]
fn passwords_arrive_as_they_were_meant() {
    for (source, user, password) in [
        ("redis://secret@h", None, "secret"),
        ("redis:secret@?host[h]", None, "secret"),
        ("redis://u:pw@h", Some("u"), "pw"),
        ("redis://:p%40ss%2540@h", None, "p@ss%40"),
        ("redis://:p@ss@h", None, "p@ss"),
        ("redis://:a/b#c?d@h/1", None, "a/b#c?d"),
        ("redis://u:123?x@h", Some("u"), "123?x"),
        ("redis://:a+b:c,d@h", None, "a+b:c,d"),
        ("redis://:50%zz@h", None, "50%zz"),
        ("redis://:1e3@h", None, "1e3"),
        ("redis://h?password=a+b", None, "a b"),
        ("redis://h?password=p@ss", None, "p@ss"),
        ("redis://u@h?password=pw", Some("u"), "pw"),
        ("redis://u:@h", Some("u"), ""),
        ("tcp://h?auth[]=u&auth[]=pw", Some("u"), "pw"),
        ("redis://h?username=null&password=pw", None, "pw"),
    ] {
        let expected = Login {
            user: user.map(String::from),
            password: Some(password.into()),
        };
        let config = config(source);
        assert_eq!(config.login, expected, "{source}");
        assert_eq!(config.addresses[0].host(), "h", "{source}");
    }
    assert_eq!(config("redis://h?password=null").login, Login::default());
}

#[test]
fn tls_is_verified_unless_the_dsn_says_otherwise() {
    assert_eq!(config("rediss://h").tls, Some(TlsOptions::default()));
    assert_eq!(
        config("rediss://h?ssl[verify_peer]=1").tls,
        Some(TlsOptions::default())
    );
    assert!(
        config("rediss://h?ssl[verify_peer]=false")
            .tls
            .unwrap()
            .trusts_any_issuer
    );
    assert_eq!(config("redis://h").tls, None);
}

#[test]
fn a_wrong_dsn_is_refused_by_its_cause_and_without_its_password() {
    for (source, cause) in [
        ("", "no host"),
        ("redis://:secret@", "no host"),
        ("redis://:secret", "host or port"),
        ("redis://:secret@h:99999", "host or port"),
        ("redis://:secret@h/one", "database must be"),
        ("redis://:secret@h/1?database=2", "two different databases"),
        ("redis://:secret@h?auth=secret2", "two different passwords"),
        ("redis://:secret@h?colour=red", "\"colour\" is unknown"),
        ("redis:///run/r%4auth=secret", "before its password"),
        ("redis://h?colour=red&password=p@secret", "percent-encode"),
        (
            "redis://:secret@h?ssl[passphrase]=secret",
            "\"passphrase\" is unknown",
        ),
        ("redis://:secret@h?ssl[verify_peer]=maybe", "verify_peer"),
        ("redis://:secret@h?timeout=soon", "\"timeout\" must be"),
        ("redis://:secret@h?replicas=-1", "\"replicas\" must be"),
        ("redis://:secret@h?max_ttl=5", "\"max_ttl\" is unknown"),
        ("redis://:secret@h?prefix=a{}", "{}"),
        ("redis://:secret@a,b,c", "several hosts"),
        ("redis:secret@?host[a]&host[b]", "several hosts"),
        (
            "tcp://a:1?auth=secret, tcp://b:1?auth=secret",
            "several hosts",
        ),
        ("redis+sentinel://:secret@a", "primary"),
        ("redis+cluster://:secret@a/1", "database 0"),
        ("redlock://:secret@a,b", "at least three"),
        ("redlock://:secret@a,b,A:6379", "twice"),
        ("memcached://u:secret@h", "\"memcached\" is not supported"),
        ("flock", "\"flock\" is not supported"),
        ("user:secret@h", "not supported"),
        ("secret:x@h", "not supported"),
        ("secret:x@h?prefix=a://", "not supported"),
        ("'mysql://u:a@secret@h", "not supported"),
        ("quorum(quorum(redis://h))", "a quorum itself"),
        ("redis://h&password=p@secret", "before its password"),
        ("seed[]=/user:secret@h", "host or port"),
        ("redis:/user:secret@h", "ambiguous"),
        ("redis://:p@/secret@h", "ambiguous"),
        ("redis://h?password:secret", "name=value"),
        ("redis://h?password=a&secret=b", "after its password"),
        ("redis:///run/r.sock&auth=secret", "before its password"),
    ] {
        let error = Dsn::parse(source, DEFAULTS)
            .err()
            .unwrap_or_else(|| panic!("{source} passed"));
        assert!(
            error.contains(cause) && !error.contains("secret"),
            "{source}: {error}"
        );
    }
}
