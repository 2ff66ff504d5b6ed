//! Random DSNs, well-formed and spoilt. `FUZZ_SEEDS`, as `7` or `1-1000000`, chooses others.

mod grammar;
mod mutation;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::{env, thread};

use fastrand::Rng;

use super::*;
use grammar::{Flaw, Grammar, SECRET, Sample, Spelling, pick};
use mutation::{inflate, mutate};

const DEFAULTS: Defaults<'_> = Defaults {
    prefix: "distlock:",
    timeout: Duration::from_secs(2),
};
const SEEDS: &str = "1-20000";
/// A Fiber has 2 MB, and the caller may have used most of that.
const STACK: usize = 256 * 1024;
const HANG: Duration = Duration::from_secs(30);
const LONGEST_ERROR: usize = 2000;

/// Names the seed at which `check` panics or hangs.
fn for_each_seed(check: fn(&mut Rng)) {
    let seeds = env::var("FUZZ_SEEDS").unwrap_or(SEEDS.into());
    let (first, last) = seeds.split_once('-').unwrap_or((&seeds, &seeds));
    let seeds = first.parse().unwrap()..=last.parse().unwrap();
    let (current, (done, outcome)) = (Arc::new(AtomicU64::new(0)), mpsc::channel());
    let progress = Arc::clone(&current);
    let work = move || {
        for seed in seeds {
            progress.store(seed, Ordering::Relaxed);
            check(&mut Rng::with_seed(seed));
        }
        done.send(())
    };
    thread::Builder::new()
        .stack_size(STACK)
        .spawn(work)
        .unwrap();
    let mut before = None;
    while let Err(error) = outcome.recv_timeout(HANG) {
        let seed = current.load(Ordering::Relaxed);
        let is_working = error == mpsc::RecvTimeoutError::Timeout;
        assert!(is_working, "FUZZ_SEEDS={seed} fails");
        assert!(
            before.replace(seed) != Some(seed),
            "FUZZ_SEEDS={seed} hangs"
        );
    }
}

fn sample(random: &mut Rng, spelling: Spelling, flaw: Option<Flaw>) -> Sample {
    let mut grammar = Grammar {
        random,
        spelling,
        flaw,
    };
    grammar.dsn()
}

/// The name or the error, which must be fit for one line of a log.
fn said_about(source: &str) -> String {
    let said = match Dsn::parse(source, DEFAULTS) {
        Ok(dsn) => dsn.to_string(),
        Err(error) => {
            let is_a_sentence = error.split(' ').count() >= 4 && error.len() < LONGEST_ERROR;
            assert!(is_a_sentence, "{source:?}: {error}");
            error
        }
    };
    assert!(!said.contains(char::is_control), "{source:?}: {said:?}");
    said
}

fn assert_keeps_secret(source: &str) {
    let said = said_about(source);
    assert!(!said.to_lowercase().contains(SECRET), "{source:?}: {said}");
}

fn assert_is_read_as_meant(sample: &Sample) {
    let source = &sample.source;
    let dsn = Dsn::parse(source, DEFAULTS).unwrap_or_else(|error| panic!("{source:?}: {error}"));
    assert_eq!(
        (&dsn.shown, dsn.config.prefix(), dsn.config.timeout()),
        (&sample.shown, &*sample.prefix, sample.timeout),
        "{source:?}"
    );
    if let Some((user, password)) = &sample.login {
        let login = Url::read(text::unquote(source), |url| {
            let login = (url.user.clone().unwrap_or_default(), url.password.clone());
            configure_url(url, source, DEFAULTS).map(|_| login)
        });
        let meant = (user.clone(), Some(password.clone().into_bytes()));
        assert_eq!(login, Ok(meant), "{source:?}");
    }
}

#[test]
fn a_well_formed_dsn_is_read_as_it_was_meant() {
    for_each_seed(|random| {
        let spelling = pick(random, &[Spelling::Encoded, Spelling::Harmless]);
        assert_is_read_as_meant(&sample(random, spelling, None));
    });
}

#[test]
fn a_raw_password_is_read_as_it_was_meant_or_refused_and_never_shown() {
    for_each_seed(|random| {
        let sample = sample(random, Spelling::Raw, None);
        assert_keeps_secret(&sample.source);
        if Dsn::parse(&sample.source, DEFAULTS).is_ok() {
            assert_is_read_as_meant(&sample);
        }
    });
}

#[test]
fn the_error_names_the_mistake_and_not_the_password() {
    for_each_seed(|random| {
        let causes = [
            (Flaw::Port, "host or port"),
            (Flaw::Timeout, "\"timeout\" must be"),
            (Flaw::UnknownOption, "unknown"),
            (Flaw::TwoPrefixes, "\"prefix\" has two different values"),
        ];
        let (flaw, cause) = pick(random, &causes);
        let source = sample(random, Spelling::Encoded, Some(flaw)).source;
        let error = Dsn::parse(&source, DEFAULTS).err().unwrap_or_default();
        assert!(error.contains(cause), "{flaw:?} in {source:?}: {error}");
        assert_keeps_secret(&source);
    });
}

/// The password keeps what marks it as one. Without that, it may be a host or a path.
#[test]
fn a_mistake_elsewhere_does_not_show_the_password() {
    for_each_seed(|random| {
        let source = sample(random, Spelling::Encoded, None).source;
        let Some((first, last)) = source.find(SECRET).zip(source.rfind(SECRET)) else {
            return;
        };
        let marks = ["password=", "auth[pass]=", ":"];
        let start = marks.iter().find_map(|it| source[..first].rfind(it));
        let end = (last + SECRET.len() + 1).min(source.len());
        let (before, rest) = source.split_at(start.unwrap());
        let (passwords, after) = rest.split_at(end - before.len());
        assert_keeps_secret(&format!("{}{passwords}{after}", mutate(random, before)));
        assert_keeps_secret(&format!("{before}{passwords}{}", mutate(random, after)));
    });
}

#[test]
fn any_text_gets_a_name_or_an_error() {
    for_each_seed(|random| {
        let spelling = pick(random, &[Spelling::Encoded, Spelling::Raw]);
        let mut source = sample(random, spelling, None).source;
        for _ in 0..6 {
            source = mutate(random, &source);
            said_about(&source);
        }
        if random.u8(..20) == 0 {
            said_about(&inflate(random, &source));
        }
    });
}
