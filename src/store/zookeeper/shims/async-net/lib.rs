//! Stands in for async-net, so that zookeeper-client opens no socket and starts no thread. It gets
//! the socket that its caller offers, which may speak TLS and closes on fork.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

tokio::task_local! {
    static OFFER: std::cell::Cell<Option<TcpStream>>;
}

/// The first `TcpStream::connect` within `connecting` gets `socket`. Every other one stays
/// pending: if it failed at once, the client would try again for ever, blind to its own deadline.
pub async fn offer<F: Future>(
    socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    connecting: F,
) -> F::Output {
    let stream = TcpStream(Box::new(socket));
    OFFER.scope(Some(stream).into(), connecting).await
}

pub struct TcpStream(Box<dyn Socket>);

impl TcpStream {
    pub async fn connect(_address: (&str, u16)) -> io::Result<Self> {
        match OFFER.try_with(|offer| offer.take()) {
            Ok(Some(stream)) => Ok(stream),
            _ => std::future::pending().await,
        }
    }
}

impl fmt::Debug for TcpStream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("TcpStream")
    }
}

impl futures_io::AsyncRead for TcpStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut buffer = ReadBuf::new(buffer);
        ready!(Pin::new(&mut self.0).poll_read(context, &mut buffer))?;
        Poll::Ready(Ok(buffer.filled().len()))
    }
}

impl futures_io::AsyncWrite for TcpStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    /// Requests that are ready together leave in one packet.
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let parts: Vec<&[u8]> = parts.iter().map(|part| &**part).collect();
        self.poll_write(context, &parts.concat())
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
