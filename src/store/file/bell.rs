//! Wakes a waiter through an abstract unix socket, which vanishes with its process.

use std::io;
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use uuid::Uuid;

use crate::process::CloseOnFork;

/// The bell of a waiter that polls.
pub const NONE: &str = "-";

pub struct Bell {
    name: String,
    _close_on_fork: CloseOnFork,
    socket: tokio::net::UnixDatagram,
}

impl Bell {
    pub fn open() -> io::Result<Self> {
        let name = format!("distlock-{}", Uuid::new_v4().simple());
        let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        socket.set_nonblocking(true)?;
        let socket = tokio::net::UnixDatagram::from_std(socket)?;
        Ok(Self {
            name,
            _close_on_fork: CloseOnFork::new(socket.as_raw_fd()),
            socket,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub async fn rung(&self) -> io::Result<()> {
        self.socket.recv(&mut [0]).await.map(drop)
    }
}

/// False if the bell's process has died.
pub fn reach(name: &str, rings: bool) -> bool {
    let reach = || {
        let socket = UnixDatagram::unbound()?;
        socket.set_nonblocking(true)?;
        socket.connect_addr(&SocketAddr::from_abstract_name(name)?)?;
        rings.then(|| socket.send(b"!")).transpose()
    };
    name == NONE || !reach().is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
}
