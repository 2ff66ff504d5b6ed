//! The Lua scripts, and calls of them.

use std::sync::OnceLock;

use redis::Cmd;

pub static ACQUIRE: Script = Script::new(include_str!("scripts/acquire.lua"));
pub static RELEASE: Script = Script::new(include_str!("scripts/release.lua"));
pub static RENEW: Script = Script::new(include_str!("scripts/renew.lua"));
pub static TRANSFER: Script = Script::new(include_str!("scripts/transfer.lua"));
pub static INSPECT: Script = Script::new(include_str!("scripts/inspect.lua"));
pub static ACQUIRE_ALL: Script = Script::new(include_str!("scripts/acquire_all.lua"));
pub static RELEASE_ALL: Script = Script::new(include_str!("scripts/release_all.lua"));

/// Lua makes a function each time it passes its definition, so a script includes these only
/// where it needs them. One may include those after it.
const INCLUDES: [(&str, &str); 6] = [
    ("--include acquire.lua", include_str!("scripts/acquire.lua")),
    ("--include release.lua", include_str!("scripts/release.lua")),
    ("--include grant.lua", include_str!("scripts/grant.lua")),
    ("--include holders.lua", include_str!("scripts/holders.lua")),
    ("--include clock.lua", include_str!("scripts/clock.lua")),
    ("--include queue.lua", include_str!("scripts/queue.lua")),
];

pub struct Script {
    file: &'static str,
    hash: OnceLock<String>,
}

impl Script {
    const fn new(file: &'static str) -> Self {
        Self {
            file,
            hash: OnceLock::new(),
        }
    }

    /// Starts an EVALSHA, to which the caller adds `keys` keys and then the arguments.
    pub fn call(&self, keys: usize) -> Cmd {
        let mut command = Cmd::with_capacity(16, 512);
        command.arg("EVALSHA").arg(self.hash()).arg(keys);
        command
    }

    /// The same call by EVAL, for a server that does not know the script. It needs no right to
    /// SCRIPT LOAD.
    pub fn with_source(&self, call: &Cmd) -> Cmd {
        let mut command = redis::cmd("EVAL");
        command.arg(self.source());
        for argument in call.args_iter().skip(2) {
            if let redis::Arg::Simple(bytes) = argument {
                command.arg(bytes);
            }
        }
        command
    }

    fn source(&self) -> String {
        let include = |source: String, (marker, text)| source.replace(marker, text);
        INCLUDES.into_iter().fold(self.file.into(), include)
    }

    fn hash(&self) -> &str {
        // Hashed outside the cell: a child forked while it is being filled would wait for ever.
        if let Some(hash) = self.hash.get() {
            return hash;
        }
        let hash = redis::Script::new(&self.source()).get_hash().to_owned();
        self.hash.get_or_init(|| hash)
    }
}
