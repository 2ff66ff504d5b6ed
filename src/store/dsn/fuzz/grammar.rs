//! Makes up well-formed DSNs, together with what they mean.

use std::time::Duration;

use fastrand::Rng;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::super::BUILT_IN;
use super::DEFAULTS;

/// Starts each word of a password, and stands nowhere else.
pub const SECRET: &str = "qzx";

/// How passwords are written.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Encoded,
    /// With only those characters that never need encoding.
    Harmless,
    Raw,
}

/// A mistake that is made on purpose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Port,
    Timeout,
    UnknownOption,
    TwoPrefixes,
}

pub struct Sample {
    pub source: String,
    pub shown: String,
    pub prefix: String,
    pub timeout: Duration,
    /// The user and password, where they stand before the host of a single DSN.
    pub login: Option<(String, String)>,
}

pub struct Grammar<'a> {
    pub random: &'a mut Rng,
    pub spelling: Spelling,
    pub flaw: Option<Flaw>,
}

/// The parts of one store's DSN.
#[derive(Default)]
struct Parts {
    scheme: &'static str,
    user: String,
    /// The ways to give the user and the password as options.
    login_options: &'static [(&'static str, &'static str)],
    hosts: String,
    path: String,
    options: Vec<(String, String)>,
    shown: String,
}

impl Parts {
    fn set(&mut self, name: &str, value: impl ToString) {
        self.options.push((name.into(), value.to_string()));
    }
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl Grammar<'_> {
    pub fn dsn(&mut self) -> Sample {
        let mut sample = match self.pick(BUILT_IN) {
            "quorum" => self.quorum(),
            // It has the most forms.
            _ if self.one_in(4) => self.store("redis", false),
            store => self.store(store, false),
        };
        if self.one_in(8) {
            let quote = self.pick(&["", "\"", "'"]);
            sample.source = format!(" {quote}{}{quote}\n", sample.source);
        }
        sample
    }

    fn quorum(&mut self) -> Sample {
        let is_member = |store: &&str| !["file", "quorum"].contains(store);
        let stores: Vec<_> = BUILT_IN.iter().copied().filter(is_member).collect();
        let mut members: Vec<Sample> = Vec::new();
        for _ in 0..self.random.usize(3..6) {
            let store = self.pick(&stores);
            members.push(self.store(store, true));
        }
        let sources = Vec::from_iter(members.iter().map(|it| &*it.source));
        let list = sources.join(self.pick(&[" ", ",", ", ", "\n  "]));
        members.sort_by_key(|it| it.shown.clone());
        let shown = Vec::from_iter(members.iter().map(|it| &*it.shown)).join(" ");
        Sample {
            source: format!("quorum({list}){}", self.pick(&["", "?max_ttl=1m"])),
            shown: format!("quorum({shown})"),
            prefix: members[0].prefix.clone(),
            timeout: members.iter().map(|it| it.timeout).max().unwrap(),
            login: None,
        }
    }

    fn store(&mut self, store: &str, is_member: bool) -> Sample {
        let mut parts = match store {
            "redis" => self.redis(is_member),
            "mysql" | "postgres" => self.sql(store == "postgres"),
            "etcd" => self.etcd(),
            "zookeeper" => self.zookeeper(),
            _ => self.file(),
        };
        let (mut prefix, mut timeout) = (DEFAULTS.prefix.to_owned(), DEFAULTS.timeout);
        if self.one_in(3) {
            prefix = self.word() + self.pick(&[":", "/", " é&=", "{a}", "@"]);
            parts.set("prefix", &prefix);
        }
        if self.flaw == Some(Flaw::Timeout) {
            parts.set(
                "timeout",
                self.pick(&["-1", "soon", "NaN", "inf", "2h", ""]),
            );
        } else if self.one_in(3) {
            let (typed, seconds) = self.pick(&[("5", 5.0), ("0.25", 0.25), ("1m", 60.0)]);
            timeout = Duration::from_secs_f64(seconds);
            parts.set("timeout", typed);
        }
        if self.flaw == Some(Flaw::TwoPrefixes) {
            parts.set("prefix", "one");
            parts.set("prefix", "other");
        }
        self.random.shuffle(&mut parts.options);
        if self.flaw == Some(Flaw::UnknownOption) {
            parts.options.insert(0, ("colour".into(), "red".into()));
        }
        let is_pdo = matches!(parts.scheme, "mysql" | "pgsql") && !is_member && self.random.bool();
        let (source, login) = match is_pdo {
            true => (self.as_pdo(&parts), None),
            false => self.as_url(&parts, is_member),
        };
        Sample {
            source,
            shown: parts.shown,
            prefix,
            timeout,
            login,
        }
    }

    fn redis(&mut self, is_member: bool) -> Parts {
        let mut parts = Parts {
            user: self.pick(&["", "app"]).into(),
            login_options: &[("user", "password"), ("auth[user]", "auth[pass]")],
            ..Parts::default()
        };
        let is_secure = self.one_in(3);
        let scheme = if is_secure { "rediss" } else { "redis" };
        let (database, name) = (self.random.u32(..16), self.word());
        let mut spelled = |plain, secure| pick(self.random, if is_secure { secure } else { plain });
        let (single, sentinel, cluster, redlock) = (
            spelled(&["redis", "valkey", "tcp"], &["rediss", "valkeys", "tls"]),
            spelled(&["redis+sentinel"], &["rediss+sentinel"]),
            spelled(&["redis+cluster"], &["rediss+cluster"]),
            spelled(&["redlock"], &["redlocks"]),
        );
        parts.path = format!("/{database}");
        match self.random.u8(..if is_member { 5 } else { 6 }) {
            0 if self.flaw != Some(Flaw::Port) => {
                let socket = format!("/run/{name}{}.sock", self.pick(&["", "@1"]));
                parts.shown = format!("{scheme}://{socket}/{database}");
                (parts.scheme, parts.path) = (single, socket.replace('@', "%40") + &parts.path);
            }
            0 | 1 => {
                let hosts = self.hosts(&mut parts, 1, 6379).join(",");
                parts.shown = format!("{scheme}://{hosts}/{database}");
                parts.scheme = single;
                if self.random.bool() {
                    parts.path.clear();
                    parts.set(self.pick(&["db", "dbindex", "database"]), database);
                }
            }
            2 | 3 => {
                let hosts = self.hosts(&mut parts, 3, 26379).join(",");
                parts.shown = format!("{sentinel}://{hosts}/{name}/{database}");
                if self.random.bool() {
                    (parts.scheme, parts.path) = (sentinel, format!("/{name}/{database}"));
                } else {
                    parts.scheme = single;
                    parts.set(self.pick(&["redis_sentinel", "service"]), name);
                    for host in std::mem::take(&mut parts.hosts).split(',') {
                        parts.set(&format!("host[{host}]"), "");
                    }
                }
            }
            4 => {
                let hosts = self.hosts(&mut parts, 2, 6379).join(",");
                parts.shown = format!("{cluster}://{hosts}");
                (parts.scheme, parts.path) = (cluster, String::new());
            }
            _ => {
                let hosts = self.hosts(&mut parts, 3, 6379);
                let member = |host| format!("{scheme}://{host}/{database}");
                let mut members = Vec::from_iter(hosts.iter().map(member));
                members.sort();
                (parts.scheme, parts.shown) = (redlock, format!("quorum({})", members.join(" ")));
            }
        }
        if is_secure && self.random.bool() {
            parts.set("ssl[cafile]", "/etc/ca.pem");
        }
        if self.one_in(4) {
            parts.set(self.pick(&["replicas", "persistent", "read_timeout"]), 1);
        }
        parts
    }

    fn sql(&mut self, is_postgres: bool) -> Parts {
        let (schemes, port, schema): (&[_], _, _) = match is_postgres {
            true => (&["postgres", "postgresql", "pgsql"], 5432, "public."),
            false => (&["mysql", "mariadb", "pdo-mysql"], 3306, ""),
        };
        let mut parts = self.with_login(schemes, &[("user", "password")]);
        let host = self.hosts(&mut parts, 1, port).join(",");
        let database = self.word() + self.pick(&["", "", "@é"]);
        let table = self.pick(&["distlock", "app_locks"]);
        parts.path = format!("/{}", encoded(&database));
        parts.shown = format!("{}://{host}/{database}/{schema}{table}", schemes[0]);
        if table != "distlock" {
            parts.set("table", table);
        }
        if self.one_in(3) {
            parts.set("sslmode", self.pick(&["disable", "require", "verify-full"]));
        }
        parts
    }

    fn etcd(&mut self) -> Parts {
        let mut parts = self.with_login(&["etcd", "etcds"], &[("username", "password")]);
        let count = self.random.usize(1..4);
        let hosts = self.hosts(&mut parts, count, 2379).join(",");
        parts.shown = format!("{}://{hosts}", parts.scheme);
        parts
    }

    fn zookeeper(&mut self) -> Parts {
        let mut parts = self.with_login(&["zookeeper", "zookeepers", "zk"], &[]);
        let count = self.random.usize(1..4);
        let hosts = self.hosts(&mut parts, count, 2181).join(",");
        parts.path = self.pick(&["", "/apps", "/apps/shop"]).into();
        let scheme = parts.scheme.replace("zk", "zookeeper");
        parts.shown = format!("{scheme}://{hosts}{}", parts.path);
        if self.one_in(3) {
            parts.set("auth", self.pick(&["digest", "sasl"]));
        }
        parts
    }

    fn file(&mut self) -> Parts {
        let path = format!("/var/{}{}", self.word(), self.pick(&["", "@home/é"]));
        let mut parts = Parts {
            scheme: "file",
            shown: format!("file://{path}"),
            path: path + self.pick(&["", "/", "/."]),
            ..Parts::default()
        };
        if self.flaw == Some(Flaw::Port) {
            self.hosts(&mut parts, 1, 1);
            parts.path = "/var".into();
        }
        parts
    }

    fn with_login(
        &mut self,
        schemes: &[&'static str],
        login_options: &'static [(&'static str, &'static str)],
    ) -> Parts {
        Parts {
            scheme: self.pick(schemes),
            user: self.word(),
            login_options,
            ..Parts::default()
        }
    }

    /// Writes different hosts into `parts`, and returns them as they are shown.
    fn hosts(&mut self, parts: &mut Parts, count: usize, default_port: u16) -> Vec<String> {
        let (mut typed, mut shown) = (Vec::new(), Vec::new());
        for index in 1..=count {
            let (one, other) = (self.random.u16(1..), self.random.u16(1..));
            let host = match self.random.u8(..4) {
                0 => format!("10.{}.{}.{index}", one % 256, other % 256),
                1 => format!("[fd00::{one:x}:{other:x}:{index}]"),
                _ => format!("{}-{one}-{index}.example", self.word()),
            };
            let port = self.random.bool().then(|| self.random.u16(1..));
            typed.push(match (self.flaw, port) {
                (Some(Flaw::Port), _) => format!("{host}:{}", self.pick(&["0", "65536", "x"])),
                (_, Some(port)) => format!("{}:{port}", host.to_uppercase()),
                (_, None) => host.clone(),
            });
            let order = host.trim_matches(['[', ']']).to_owned();
            shown.push((order, format!("{host}:{}", port.unwrap_or(default_port))));
        }
        parts.hosts = typed.join(",");
        shown.sort();
        shown.into_iter().map(|(_, address)| address).collect()
    }

    fn as_url(&mut self, parts: &Parts, is_member: bool) -> (String, Option<(String, String)>) {
        let Parts {
            scheme,
            user,
            hosts,
            path,
            ..
        } = parts;
        let pair = |(name, value): &(String, String)| format!("{name}={}", encoded(value));
        let mut query = Vec::from_iter(parts.options.iter().map(pair));
        let password = self.password(is_member);
        let written = match self.spelling {
            Spelling::Encoded => encoded(&password),
            _ => password.clone(),
        };
        let (mut before_host, mut login) = (String::new(), None);
        if !parts.login_options.is_empty() && self.one_in(3) {
            let (user_option, password_option) = self.pick(parts.login_options);
            query.push(format!("{user_option}={user}"));
            query.push(format!("{password_option}={written}"));
            let turn = self.random.usize(..3) * usize::from(self.flaw.is_none());
            query.rotate_right(turn);
        } else if *scheme != "file" {
            (before_host, login) = (format!("{user}:{written}@"), Some((user.clone(), password)));
        }
        let mark = if query.is_empty() { "" } else { "?" };
        let query = query.join("&");
        let source = format!("{scheme}://{before_host}{hosts}{path}{mark}{query}");
        (source, login)
    }

    fn as_pdo(&mut self, parts: &Parts) -> String {
        let database = percent_encoding::percent_decode_str(&parts.path[1..]).decode_utf8_lossy();
        let password = self.password(false);
        let pair = |(name, value): (&str, &str)| match parts.scheme {
            _ if name == "password" && self.spelling == Spelling::Raw => format!("{name}={value}"),
            "mysql" => format!("{name}={}", value.replace(';', ";;")),
            _ => {
                let value = value.replace('\\', "\\\\").replace('\'', "\\'");
                format!("{name}='{value}'")
            }
        };
        let pairs = [("host", &*parts.hosts), ("dbname", &database)]
            .into_iter()
            .chain(parts.options.iter().map(|it| (&*it.0, &*it.1)))
            .chain([("user", &*parts.user), ("password", &password)]);
        let pairs = Vec::from_iter(pairs.map(pair)).join(";");
        format!("{}:{pairs}", parts.scheme)
    }

    fn password(&mut self, is_member: bool) -> String {
        let mut signs = Vec::from_iter(match self.spelling {
            Spelling::Harmless => "@:+!$*=,;()[]~é".chars(),
            Spelling::Raw => "@@@///??##::&&==,; ()[]+\\\"'é".chars(),
            Spelling::Encoded => "@/?#:&=,; ()[]+\\\"'é%".chars(),
        });
        // A blank parts the members of a quorum.
        signs.retain(|sign| !is_member || *sign != ' ');
        let mut password = String::from(self.pick(&["", "", "", "123/", "1?"]));
        if self.spelling != Spelling::Raw {
            password.clear();
        }
        for _ in 0..self.random.usize(..4) {
            if !self.one_in(4) {
                password += &format!("{SECRET}{}", self.word());
            }
            password.push(self.pick(&signs));
        }
        password + SECRET
    }

    fn word(&mut self) -> String {
        let length = self.random.usize(5..9);
        (0..length).map(|_| self.random.char('a'..='p')).collect()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(self.random, choices)
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.random.u32(..times) == 0
    }
}
