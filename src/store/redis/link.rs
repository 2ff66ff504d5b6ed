//! A socket to one Redis server: commands go in, values come out.
//!
//! It is polled and not awaited, so that no progress is lost when a caller stops waiting.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, poll_fn};
use redis::{Cmd, Parser, Value};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::reply;
use crate::store::net::{Address, Socket};
use crate::store::tls::Tls;
use crate::store::{Fault, StoreError, StoreResult};

/// Far more than any reply that is asked for, so that a server cannot exhaust memory.
const LONGEST_REPLY: usize = 4 << 20;
/// Past this much of one reply, timers and other servers get a turn after each read.
const LONG_REPLY: usize = 16 << 10;

/// How to reach a server and log in.
#[derive(Clone)]
pub struct Server {
    pub address: Address,
    pub login: Login,
    pub database: u32,
    pub tls: Option<Rc<Tls>>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Login {
    pub user: Option<String>,
    pub password: Option<Vec<u8>>,
}

pub struct Link {
    address: Address,
    state: State,
    unsent: Vec<u8>,
}

enum State {
    Connecting(LocalBoxFuture<'static, StoreResult<Wire>>),
    Open(Wire),
    Closed(StoreError),
}

impl Link {
    pub fn new(server: Server) -> Self {
        Self {
            address: server.address.clone(),
            state: State::Connecting(server.connect().boxed_local()),
            unsent: Vec::new(),
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.state, State::Closed(_))
    }

    /// The command is written by the next `poll_value`.
    pub fn enqueue(&mut self, command: &Cmd) {
        command.write_packed_command(&mut self.unsent);
    }

    pub fn poll_value(&mut self, context: &mut Context<'_>) -> Poll<StoreResult<Value>> {
        loop {
            self.state = match &mut self.state {
                State::Closed(error) => return Poll::Ready(Err(error.clone())),
                State::Connecting(wire) => {
                    ready!(wire.poll_unpin(context)).map_or_else(State::Closed, State::Open)
                }
                State::Open(wire) => match ready!(wire.poll_value(context, &mut self.unsent)) {
                    Ok(value) => return Poll::Ready(Ok(value)),
                    Err(cause) => {
                        State::Closed(StoreError::new(Fault::Broken, &self.address, cause))
                    }
                },
            };
        }
    }
}

impl Server {
    async fn connect(self) -> StoreResult<Wire> {
        let connected = tokio::time::timeout(self.timeout, self.open_and_log_in()).await;
        connected.unwrap_or_else(|_| Err(self.unreachable("timed out while connecting")))
    }

    async fn open_and_log_in(&self) -> StoreResult<Wire> {
        let mut socket = self
            .address
            .connect()
            .await
            .map_err(|cause| self.unreachable(cause))?;
        if let Some(tls) = &self.tls {
            socket =
                tls.secure(socket, &self.address)
                    .await
                    .map_err(|cause| match cause.kind() {
                        // A certificate or a file that is wrong stays wrong.
                        io::ErrorKind::InvalidData | io::ErrorKind::Other => {
                            StoreError::new(Fault::Denied, &self.address, format!("TLS: {cause}"))
                        }
                        _ => self.unreachable(format!("TLS: {cause}")),
                    })?;
        }
        let mut wire = Wire {
            socket,
            parser: Parser::new(),
            received: VecDeque::new(),
            is_starved: true,
            unparsed: 0,
        };
        // Nothing else is sent until these succeed: it would run as another user, or in another
        // database.
        let mut greeting = redis::pipe();
        if let Some(password) = &self.login.password {
            greeting.cmd("AUTH").arg(&self.login.user).arg(password);
        }
        if self.database != 0 {
            greeting.cmd("SELECT").arg(self.database);
        }
        let mut unsent = greeting.get_packed_pipeline();
        for _ in 0..greeting.len() {
            let value = poll_fn(|context| wire.poll_value(context, &mut unsent)).await;
            if let Value::ServerError(error) = value.map_err(|cause| self.unreachable(cause))? {
                return Err(reply::login_refusal(self, &error));
            }
        }
        Ok(wire)
    }

    fn unreachable(&self, cause: impl std::fmt::Display) -> StoreError {
        StoreError::new(Fault::Unreachable, &self.address, cause)
    }
}

struct Wire {
    socket: Socket,
    parser: Parser,
    received: VecDeque<u8>,
    /// Whether the parser has asked for more than it was given.
    is_starved: bool,
    unparsed: usize,
}

impl Wire {
    fn poll_value(
        &mut self,
        context: &mut Context<'_>,
        unsent: &mut Vec<u8>,
    ) -> Poll<io::Result<Value>> {
        // Reading goes on while writing is blocked, or a long pipeline would stall both sides.
        if let Poll::Ready(Err(error)) = self.poll_write(context, unsent) {
            return Poll::Ready(Err(error));
        }
        loop {
            if self.is_starved {
                ready!(self.poll_read(context))?;
            }
            self.is_starved = false;
            let reader = (&mut self.received).chain(Starve(&mut self.is_starved));
            match self.parser.parse_value(reader) {
                Ok(value) => {
                    self.unparsed = 0;
                    return Poll::Ready(Ok(value));
                }
                Err(_) if self.is_starved && self.unparsed > LONG_REPLY => {
                    context.waker().wake_by_ref();
                    return Poll::Pending;
                }
                Err(_) if self.is_starved => {}
                // The parser's own error quotes the bytes, and an echo server's hold the password.
                Err(_) => {
                    return Poll::Ready(Err(io::Error::other("the reply is not Redis protocol")));
                }
            }
        }
    }

    fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut buffer = ReadBuf::uninit(&mut buffer);
        ready!(Pin::new(&mut self.socket).poll_read(context, &mut buffer))?;
        self.received.extend(buffer.filled());
        self.unparsed += buffer.filled().len();
        Poll::Ready(match buffer.filled() {
            [] => Err(io::Error::other("the server closed the connection")),
            _ if self.unparsed > LONGEST_REPLY => Err(io::Error::other("the reply is too long")),
            _ => Ok(()),
        })
    }

    fn poll_write(
        &mut self,
        context: &mut Context<'_>,
        unsent: &mut Vec<u8>,
    ) -> Poll<io::Result<()>> {
        let mut stream = Pin::new(&mut self.socket);
        while !unsent.is_empty() {
            match ready!(stream.as_mut().poll_write(context, unsent))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => drop(unsent.drain(..written)),
            }
        }
        stream.poll_flush(context)
    }
}

/// Stops the blocking parser, which resumes where it was after a `WouldBlock`.
struct Starve<'a>(&'a mut bool);

impl Read for Starve<'_> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        *self.0 = true;
        Err(io::ErrorKind::WouldBlock.into())
    }
}
