//! What threads and sockets need to live safely inside a process that forks and handles signals.

use std::cell::RefCell;
use std::ffi::CString;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

static FORKS: AtomicU64 = AtomicU64::new(0);

// Not parking_lot: its unlock may hand the mutex to a thread that the child does not have.
static SOCKETS: Mutex<Vec<RawFd>> = Mutex::new(Vec::new());

thread_local! {
    static FORKING: RefCell<Option<MutexGuard<'static, Vec<RawFd>>>> = const { RefCell::new(None) };
}

/// Tells state made in this process from state inherited through `fork()`.
///
/// Inherited state must be neither used nor dropped: its mutexes may be stuck, and its runtime
/// shares an epoll instance with the parent.
#[derive(Clone, Copy)]
pub struct Generation(u64);

impl Generation {
    pub fn current() -> Self {
        static HANDLERS: Once = Once::new();
        // SAFETY: the handlers are plain functions in a library that is never unmapped.
        HANDLERS.call_once(|| unsafe {
            libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
        });
        Self(FORKS.load(Ordering::Relaxed))
    }

    pub fn is_inherited(self) -> bool {
        self.0 != FORKS.load(Ordering::Relaxed)
    }
}

/// Closes a socket in forked children, where a copy would make a dead parent look alive.
///
/// Drop it before the socket.
pub struct CloseOnFork(RawFd);

impl CloseOnFork {
    pub fn new(socket: RawFd) -> Self {
        sockets().push(socket);
        Self(socket)
    }
}

impl Drop for CloseOnFork {
    fn drop(&mut self) {
        sockets().retain(|socket| *socket != self.0);
    }
}

fn sockets() -> MutexGuard<'static, Vec<RawFd>> {
    SOCKETS.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn before_fork() {
    FORKING.set(Some(sockets()));
}

extern "C" fn in_parent() {
    FORKING.take();
}

extern "C" fn in_child() {
    FORKS.fetch_add(1, Ordering::Relaxed);
    if let Some(mut sockets) = FORKING.take() {
        for socket in sockets.drain(..) {
            // SAFETY: the socket's owner is inherited state, which the child never touches.
            unsafe { libc::close(socket) };
        }
    }
}

/// Starts a thread that takes no signal, so that each one reaches PHP.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut all = MaybeUninit::uninit();
    let mut previous = MaybeUninit::uninit();
    // SAFETY: sigfillset initialises `all`; the new thread inherits the mask.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), previous.as_mut_ptr());
    }
    let thread = std::thread::Builder::new().name(name.into()).spawn(work);
    // SAFETY: the first call initialised `previous`.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut()) };
    thread.map(drop)
}

/// Zeroed memory that this process shares with all that are forked from it.
pub fn shared_words(count: usize) -> io::Result<&'static [AtomicU64]> {
    let (protection, sharing) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_SHARED | libc::MAP_ANONYMOUS,
    );
    // SAFETY: a new mapping of that length is aligned, zeroed and never unmapped.
    unsafe {
        match libc::mmap(
            ptr::null_mut(),
            count * size_of::<AtomicU64>(),
            protection,
            sharing,
            -1,
            0,
        ) {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            memory => Ok(std::slice::from_raw_parts(memory.cast(), count)),
        }
    }
}

/// In one step. It fails if either is missing, or the file system cannot do it.
pub fn swap_files(one: &Path, other: &Path) -> io::Result<()> {
    let one = CString::new(one.as_os_str().as_bytes())?;
    let other = CString::new(other.as_os_str().as_bytes())?;
    let (here, how) = (libc::AT_FDCWD, libc::RENAME_EXCHANGE);
    // SAFETY: both strings outlive the call.
    match unsafe {
        libc::syscall(
            libc::SYS_renameat2,
            here,
            one.as_ptr(),
            here,
            other.as_ptr(),
            how,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub fn exists(pid: u64) -> bool {
    // SAFETY: signal 0 is not sent. Another user's process answers with a refusal.
    let is_reachable = unsafe { libc::kill(pid as libc::pid_t, 0) } == 0;
    is_reachable || io::Error::last_os_error().raw_os_error() == Some(libc::EPERM)
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the length leaves the last byte as a terminator.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    String::from_utf8_lossy(&name).trim_end_matches('\0').into()
}
