//! PostgreSQL's simple query protocol, and what its errors mean for a lock.

use std::io;

use async_trait::async_trait;
use bytes::{Buf, BytesMut};
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::{self, ErrorResponseBody, Header, Message};
use postgres_protocol::message::frontend;

use super::{Postgres, login};
use crate::store::Fault;
use crate::store::net::Socket;
use crate::store::sql::connection::Server;
use crate::store::sql::dialect::{Failure, Incoming, Protocol, Reply, malformed};
use crate::store::sql::wire::{LONGEST_MESSAGE, Wire};

/// Each request is one transaction. At a stricter default level, contention would fail most of them.
const ISOLATION: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED";
/// PgBouncer says this to a login or to a request, which has then reached no server.
const POOLER_HAS_NO_SERVER: &[u8] = b"server login has been failing";

#[async_trait(?Send)]
impl Protocol for Postgres {
    async fn log_in(&self, socket: Socket, server: &Server) -> Result<(Wire, u64), Failure> {
        login::log_in(Wire::new(socket), server).await
    }

    fn write_request(&self, sql: &str, outbox: &mut BytesMut) -> io::Result<()> {
        frontend::query(&format!("{ISOLATION}; {sql}"), outbox)
    }

    fn write_goodbye(&self, outbox: &mut BytesMut) {
        frontend::terminate(outbox);
    }

    fn read(&self, inbox: &mut BytesMut) -> io::Result<Option<Incoming>> {
        if inbox.first() == Some(&backend::NOTIFICATION_RESPONSE_TAG) {
            return Ok(read_message(inbox)?.map(|_| Incoming::Notification));
        }
        let (mut length, mut unread) = (0, &inbox[..]);
        while let Some((tag, size)) = complete_message(unread)? {
            let (message, rest) = unread.split_at(size);
            (length, unread) = (length + size, rest);
            // Nothing follows an error that ends the session.
            if tag == backend::READY_FOR_QUERY_TAG || is_fatal(message)? {
                let outcome = read_outcome(&mut inbox.split_to(length))?;
                return Ok(Some(Incoming::Outcome(outcome)));
            }
        }
        Ok(None)
    }
}

/// The tag and size of the first message, if all of it is there.
fn complete_message(unread: &[u8]) -> io::Result<Option<(u8, usize)>> {
    let Some(header) = Header::parse(unread)? else {
        return Ok(None);
    };
    match header.len() as usize + 1 {
        size if size > LONGEST_MESSAGE => Err(malformed()),
        size => Ok((size <= unread.len()).then_some((header.tag(), size))),
    }
}

pub fn read_message(inbox: &mut BytesMut) -> io::Result<Option<Message>> {
    complete_message(inbox)?.map_or(Ok(None), |_| Message::parse(inbox))
}

fn is_fatal(message: &[u8]) -> io::Result<bool> {
    if message[0] != backend::ERROR_RESPONSE_TAG {
        return Ok(false);
    }
    match Message::parse(&mut message.into())? {
        Some(Message::ErrorResponse(error)) => ends_session(&error),
        _ => Err(malformed()),
    }
}

fn read_outcome(messages: &mut BytesMut) -> io::Result<Result<Reply, Failure>> {
    let mut reply = Reply::default();
    while messages.has_remaining() {
        match Message::parse(messages)?.ok_or_else(malformed)? {
            Message::DataRow(row) => {
                let value = |range: Option<_>| {
                    let bytes = row.buffer().get(range.unwrap_or(0..0));
                    Ok(String::from_utf8_lossy(bytes.ok_or_else(malformed)?).into())
                };
                reply.rows.push(row.ranges().map(value).collect()?);
            }
            Message::CommandComplete(command) => {
                let count = command.tag()?.rsplit(' ').next();
                reply.matched = count.and_then(|it| it.parse().ok()).unwrap_or(0);
            }
            Message::ErrorResponse(error) => {
                let mut failure = read_error(&error)?;
                let may_have_run = !field(&error, b'M')?.starts_with(POOLER_HAS_NO_SERVER);
                if ends_session(&error)? && may_have_run {
                    failure.fault = Fault::Broken;
                }
                return Ok(Err(failure));
            }
            _ => {}
        }
    }
    Ok(Ok(reply))
}

pub fn read_error(error: &ErrorResponseBody) -> io::Result<Failure> {
    let code = String::from_utf8_lossy_owned(field(error, b'C')?);
    let message = field(error, b'M')?;
    let fault = match code.as_str() {
        // A conflict or a timeout that rolled the request back.
        "40001" | "40P01" | "55P03" | "57014" => Fault::Unsettled,
        "53300" => Fault::Full,
        // PgBouncer has one code for all its errors.
        "08P01" if message.starts_with(b"no more connections") => Fault::Full,
        "08P01" if message.starts_with(POOLER_HAS_NO_SERVER) => Fault::Unavailable,
        // Another client is creating the tables.
        "23505" | "42P07" | "42710" => Fault::Unsettled,
        "25006" => return Ok(Failure::read_only()),
        // Starting up or shutting down.
        "57P01" | "57P02" | "57P03" => Fault::Unavailable,
        _ => Fault::Refused,
    };
    Ok(Failure {
        is_missing_table: code == "42P01",
        ..Failure::from_server(fault, code, &message)
    })
}

/// The first field is in English. PgBouncer sends only the second.
fn ends_session(error: &ErrorResponseBody) -> io::Result<bool> {
    let severities = [field(error, b'V')?, field(error, b'S')?];
    Ok(severities.iter().any(|it| it == b"FATAL" || it == b"PANIC"))
}

fn field(error: &ErrorResponseBody, kind: u8) -> io::Result<Vec<u8>> {
    let found = error.fields().find(|field| Ok(field.type_() == kind))?;
    Ok(found.map_or_default(|field| field.value_bytes().into()))
}
