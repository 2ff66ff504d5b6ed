//! The files: a record for each key in use, and a few that guard them and count their fences.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use ring::digest::{SHA256, digest};

use super::record::Record;
use crate::process::{self, CloseOnFork};

const GUARDS: u8 = 64;
/// One grant in this many also removes the expired records under its guard.
const SWEEP_EVERY: u64 = 16;
const ESCAPED: &AsciiSet = &CONTROLS.add(b'/').add(b'%');
/// An operation has its guard for microseconds, and a timer takes a millisecond.
const TRY_BEFORE_SLEEP: Duration = Duration::from_micros(500);

pub struct Directory {
    path: PathBuf,
    prefix: String,
}

/// A file under `flock`, whose content is the last fence. The fields are dropped in this order.
struct Guard {
    _close_on_fork: CloseOnFork,
    file: File,
}

impl Drop for Guard {
    fn drop(&mut self) {
        // A child that has yet to `exec` may have a copy, which closing would leave locked.
        let _ = self.file.unlock();
    }
}

impl Directory {
    pub fn new(path: &str, prefix: &str) -> Self {
        Self {
            path: path.into(),
            prefix: percent_encode(prefix.as_bytes(), ESCAPED).to_string(),
        }
    }

    /// Does not pause once it has the guard, so a change is made whole or not at all.
    pub async fn change<T>(
        &self,
        key: &[u8],
        change: impl FnOnce(&mut Record) -> T,
    ) -> io::Result<T> {
        let name = file_name(key);
        let (path, guard_number) = (self.file(&name), guard_of(&name).unwrap_or(0));
        let guard = self.guard(guard_number).await?;

        let before = match fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text?,
        };
        let mut last_fence = [0; 8];
        guard.file.read_at(&mut last_fence, 0)?;
        let last_fence = u64::from_be_bytes(last_fence);
        let unreadable = || io::Error::other(format!("{name} is not a lock's record"));
        let mut record = Record::read(&before, last_fence).ok_or_else(unreadable)?;

        let outcome = change(&mut record);
        record.call_waiters();

        if record.last_fence != last_fence {
            guard
                .file
                .write_all_at(&record.last_fence.to_be_bytes(), 0)?;
            if record.last_fence.is_multiple_of(SWEEP_EVERY) {
                // What it cannot remove harms nobody.
                let _ = self.sweep(guard_number, &name);
            }
        }
        match record.write(&percent_encode(key, ESCAPED).to_string()) {
            after if after == before => {}
            after if after.is_empty() => fs::remove_file(&path)?,
            after => replace(
                &path,
                &after,
                &self.file(&format!("{guard_number:02x}.new")),
            )?,
        }
        Ok(outcome)
    }

    /// Those that have a record. It needs no guard, since a record is replaced whole.
    pub fn keys(&self) -> io::Result<Vec<Vec<u8>>> {
        let mut keys = Vec::new();
        for entry in found(fs::read_dir(&self.path))?.into_iter().flatten() {
            let name = entry?.file_name();
            let name = name.to_str().and_then(|it| it.strip_prefix(&self.prefix));
            if let Some(name) = name.filter(|it| guard_of(it).is_some())
                && let Some(text) = found(fs::read_to_string(self.file(name)))?
            {
                keys.extend(Record::shown_key(&text).map(|it| percent_decode_str(it).collect()));
            }
        }
        Ok(keys)
    }

    pub fn is_open_to_all(&self) -> io::Result<bool> {
        let directory = found(fs::metadata(&self.path))?;
        Ok(directory.is_some_and(|it| it.permissions().mode() & 0o002 != 0))
    }

    fn sweep(&self, guard_number: u8, spared: &str) -> io::Result<()> {
        for entry in fs::read_dir(&self.path)? {
            let name = entry?.file_name();
            let name = name.to_str().and_then(|it| it.strip_prefix(&self.prefix));
            if let Some(name) =
                name.filter(|it| guard_of(it) == Some(guard_number) && *it != spared)
                && let Some(record) = Record::read(&fs::read_to_string(self.file(name))?, 0)
                && record.holders.is_empty()
                && record.waiters.is_empty()
            {
                fs::remove_file(self.file(name))?;
            }
        }
        Ok(())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.path.join(format!("{}{name}", self.prefix))
    }

    async fn guard(&self, number: u8) -> io::Result<Guard> {
        let path = self.file(&format!("{number:02x}.fence"));
        let mut options = File::options();
        options
            .read(true)
            .write(true)
            .custom_flags(libc::O_NOFOLLOW);
        let file = match options.open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(&self.path)?;
                match create(&path) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => options.open(&path),
                    file => file,
                }
            }
            file => file,
        }?;
        let guard = Guard {
            _close_on_fork: CloseOnFork::new(file.as_raw_fd()),
            file,
        };
        let started = Instant::now();
        loop {
            match guard.file.try_lock() {
                Ok(()) => return Ok(guard),
                Err(TryLockError::Error(error)) => return Err(error),
                // A waiter is woken under the guard, and often on the core of the one who has it.
                Err(_) if started.elapsed() < TRY_BEFORE_SLEEP => std::thread::yield_now(),
                Err(_) => tokio::time::sleep(Duration::from_millis(1)).await,
            }
        }
    }
}

fn found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub fn file_name(key: &[u8]) -> String {
    let digest = digest(&SHA256, key);
    let digits = digest.as_ref().iter().map(|byte| format!("{byte:02x}"));
    digits.chain([".lock".into()]).collect()
}

/// None for the name of any other file.
pub fn guard_of(name: &str) -> Option<u8> {
    let digits = name.strip_suffix(".lock").filter(|it| it.len() == 64)?;
    Some(u8::from_str_radix(digits.get(..2)?, 16).ok()? % GUARDS)
}

/// The directory's permissions decide who may lock, not the umask of whoever came first.
fn create(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    file.set_permissions(Permissions::from_mode(0o666))?;
    Ok(file)
}

/// Through a rename, so that a process that is killed leaves no half of a record.
fn replace(path: &Path, text: &str, draft: &Path) -> io::Result<()> {
    let mut file = match create(draft) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            fs::remove_file(draft).and_then(|()| create(draft))
        }
        file => file,
    }?;
    file.write_all(text.as_bytes())?;
    // A rename over a file makes ext4 write the new one to disk first, which takes milliseconds.
    match process::swap_files(draft, path) {
        // If it stays, the next draft clears it away.
        Ok(()) => fs::remove_file(draft).or(Ok(())),
        Err(_) => fs::rename(draft, path),
    }
}
