//! Reads `file:///directory`.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::Files;
use super::directory::Directory;
use crate::store::url::Url;
use crate::store::{Defaults, Store, dsn};

struct Config {
    path: String,
    prefix: String,
    timeout: Duration,
}

pub fn configure(mut url: Url<'_>, defaults: Defaults<'_>) -> Result<Box<dyn dsn::Config>, String> {
    let is_local = url.hosts(1)?.iter().all(|it| it.host() == "localhost");
    if !is_local || url.user.is_some() || url.password.is_some() || url.path.is_empty() {
        return Err("it needs an absolute path, with three slashes: file:///directory".into());
    }
    let parts = url
        .path
        .split('/')
        .filter(|part| !matches!(*part, "" | "."));
    let config = Config {
        path: format!("/{}", Vec::from_iter(parts).join("/")),
        prefix: dsn::prefix_option(&mut url.options, defaults)?,
        timeout: dsn::timeout_option(&mut url.options, defaults)?,
    };
    url.options.refuse_rest()?;
    Ok(Box::new(config))
}

impl dsn::Config for Config {
    fn open(&self) -> Rc<dyn Store> {
        Rc::new(Files {
            directory: Directory::new(&self.path, &self.prefix),
            bell: OnceCell::new(),
        })
    }

    fn prefix(&self) -> &str {
        &self.prefix
    }

    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn has_shares(&self) -> bool {
        true
    }

    fn join_quorum(&mut self, _: Duration) -> Result<(), String> {
        Err("it is a directory, which other hosts do not share".into())
    }
}

impl fmt::Display for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "file://{}", self.path.escape_debug())
    }
}
