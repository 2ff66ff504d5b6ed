//! Opens sockets.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::sync::oneshot;

use crate::process::{self, CloseOnFork};

/// Keeps NAT entries alive, and ends a connection whose peer has vanished.
const KEEPALIVE: Duration = Duration::from_secs(15);
/// The head start that each of a name's addresses has over the next.
const STAGGER: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

pub trait Stream: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

pub struct Socket {
    _close_on_fork: CloseOnFork,
    pub stream: Box<dyn Stream>,
}

impl Address {
    /// Looks the name up each time, so that it follows its service.
    pub async fn connect(&self) -> io::Result<Socket> {
        match self {
            Self::Unix(path) => UnixStream::connect(path).await.map(Socket::new),
            Self::Tcp { host, port } => {
                let stream = first_to_connect(resolve(host, *port).await?).await?;
                stream.set_nodelay(true)?;
                let keepalive = TcpKeepalive::new().with_time(KEEPALIVE);
                let socket = SockRef::from(&stream);
                socket.set_tcp_keepalive(&keepalive.with_interval(KEEPALIVE / 3))?;
                socket.set_tcp_user_timeout(Some(KEEPALIVE * 2))?;
                Ok(Socket::new(stream))
            }
        }
    }
}

impl Socket {
    fn new(stream: impl Stream + AsRawFd + 'static) -> Self {
        Self {
            _close_on_fork: CloseOnFork::new(stream.as_raw_fd()),
            stream: Box::new(stream),
        }
    }
}

/// Tokio's own resolver thread would take signals that are meant for PHP.
async fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = host.parse::<IpAddr>() {
        return Ok(vec![(address, port).into()]);
    }
    let (sender, receiver) = oneshot::channel();
    let name = (host.to_owned(), port);
    process::spawn("distlock-dns", move || {
        let _ = sender.send(name.to_socket_addrs().map(Vec::from_iter));
    })?;
    receiver.await.map_err(io::Error::other)?
}

async fn first_to_connect(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let mut untried = addresses.into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut failure = io::Error::other("the name has no address");
    loop {
        attempts.extend(untried.next().map(TcpStream::connect));
        match tokio::time::timeout(STAGGER, attempts.next()).await {
            Ok(Some(Ok(stream))) => return Ok(stream),
            Ok(Some(Err(error))) => failure = error,
            Ok(None) => return Err(failure),
            Err(_slow) => {}
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(formatter, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(formatter, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(formatter),
        }
    }
}
