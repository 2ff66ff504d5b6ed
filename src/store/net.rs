//! Opens sockets.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, io};

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpStream, UnixStream};
use tokio::sync::oneshot;

use super::race::first_success;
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

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub type Socket = Box<dyn Stream>;

impl Address {
    pub fn host(&self) -> &str {
        match self {
            Self::Tcp { host, .. } => host,
            Self::Unix(_) => "localhost",
        }
    }

    /// Looks the name up each time, so that it follows its service.
    pub async fn connect(&self) -> io::Result<Socket> {
        match self {
            Self::Unix(path) => UnixStream::connect(path).await.map(guard),
            Self::Tcp { host, port } => {
                let attempts = resolve(host, *port)
                    .await?
                    .into_iter()
                    .map(TcpStream::connect);
                let stream = first_success(attempts, STAGGER)
                    .await
                    .map_err(|mut failures| {
                        failures
                            .pop()
                            .unwrap_or_else(|| io::Error::other("the name has no address"))
                    })?;
                stream.set_nodelay(true)?;
                let keepalive = TcpKeepalive::new().with_time(KEEPALIVE);
                let socket = SockRef::from(&stream);
                socket.set_tcp_keepalive(&keepalive.with_interval(KEEPALIVE / 3))?;
                socket.set_tcp_user_timeout(Some(KEEPALIVE * 2))?;
                Ok(guard(stream))
            }
        }
    }
}

/// The fields are dropped in this order.
struct Guarded<S> {
    _close_on_fork: CloseOnFork,
    stream: S,
}

fn guard(stream: impl Stream + AsRawFd + 'static) -> Socket {
    Box::new(Guarded {
        _close_on_fork: CloseOnFork::new(stream.as_raw_fd()),
        stream,
    })
}

impl<S: Stream> AsyncRead for Guarded<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: Stream> AsyncWrite for Guarded<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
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

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(formatter, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(formatter, "{host}:{port}"),
            Self::Unix(path) => path.to_string_lossy().escape_debug().fmt(formatter),
        }
    }
}
