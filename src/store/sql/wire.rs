//! A socket with its buffers.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWrite};

use super::config::Encryption;
use super::connection::Server;
use super::dialect::{Failure, malformed};
use crate::store::Fault;
use crate::store::net::Socket;

/// Far more than any reply to our statements.
pub const LONGEST_MESSAGE: usize = 1 << 20;
const READ_SIZE: usize = 4096;

pub struct Wire {
    socket: Socket,
    inbox: BytesMut,
    pub outbox: BytesMut,
}

impl Wire {
    pub fn new(socket: Socket) -> Self {
        Self {
            socket,
            inbox: BytesMut::new(),
            outbox: BytesMut::new(),
        }
    }

    /// Starts TLS, once the server has been told to.
    pub async fn secure(mut self, server: &Server) -> Result<Self, Failure> {
        poll_fn(|context| self.poll_flush(context)).await?;
        match server.tls.secure(self.socket, &server.config.address).await {
            Ok(socket) => Ok(Self::new(socket)),
            Err(error) => Err(match error.kind() {
                io::ErrorKind::InvalidData | io::ErrorKind::Other => {
                    Failure::new(Fault::Denied, format!("TLS failed: {error}"))
                }
                _ => error.into(),
            }),
        }
    }

    pub fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.outbox.is_empty() {
            match ready!(Pin::new(&mut self.socket).poll_write(context, &self.outbox))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.outbox.advance(written),
            }
        }
        Pin::new(&mut self.socket).poll_flush(context)
    }

    /// Sends what is in the outbox, and reads until `take` finds a message.
    pub fn poll_receive<T>(
        &mut self,
        context: &mut Context<'_>,
        mut take: impl FnMut(&mut BytesMut) -> io::Result<Option<T>>,
    ) -> Poll<io::Result<T>> {
        let _ = self.poll_flush(context)?;
        loop {
            if let Some(message) = take(&mut self.inbox)? {
                return Poll::Ready(Ok(message));
            }
            if self.inbox.len() > LONGEST_MESSAGE {
                return Poll::Ready(Err(malformed()));
            }
            self.inbox.reserve(READ_SIZE);
            if ready!(pin!(self.socket.read_buf(&mut self.inbox)).poll(context))? == 0 {
                return Poll::Ready(Err(io::Error::other("it closed the connection")));
            }
        }
    }

    pub async fn receive<T>(
        &mut self,
        mut take: impl FnMut(&mut BytesMut) -> io::Result<Option<T>>,
    ) -> io::Result<T> {
        poll_fn(|context| self.poll_receive(context, &mut take)).await
    }
}

/// Whether to start TLS with a server that offers it or not.
pub fn agrees_on_tls(server: &Server, is_offered: bool) -> Result<bool, Failure> {
    match server.config.encryption {
        Encryption::Required if !is_offered => {
            Err(Failure::new(Fault::Denied, "the server does not offer TLS"))
        }
        encryption => Ok(is_offered && encryption != Encryption::Off),
    }
}

/// The password itself, for a server that asks for it: only where the DSN rules out a bare network.
pub fn plain_password(server: &Server) -> Result<&[u8], Failure> {
    let cause = "the server asks for the password in clear text; require TLS with sslmode";
    match server.config.is_private() {
        true => Ok(&server.config.password),
        false => Err(Failure::new(Fault::Denied, cause)),
    }
}
