//! MySQL's text protocol, and what its errors mean for a lock.

use std::io;

use async_trait::async_trait;
use bytes::{Buf, BufMut, BytesMut};
use mysql_common::constants::{CapabilityFlags, Command, StatusFlags};
use mysql_common::io::ParseBuf;
use mysql_common::packets::{
    ComStmtExecuteRequestBuilder, CommonOkPacket, ErrPacket, OkPacket, OkPacketDeserializer,
    OkPacketKind, OldEofPacket, StmtPacket,
};
use mysql_common::proto::MySerialize;

use super::{MySql, login};
use crate::store::Fault;
use crate::store::net::Socket;
use crate::store::sql::connection::Server;
use crate::store::sql::dialect::{Failure, Incoming, Preparer, Protocol, Reply, malformed};
use crate::store::sql::query::{Query, Value};
use crate::store::sql::wire::{LONGEST_MESSAGE, Wire};

pub const CAPABILITIES: CapabilityFlags = CapabilityFlags::CLIENT_PROTOCOL_41
    .union(CapabilityFlags::CLIENT_LONG_PASSWORD)
    .union(CapabilityFlags::CLIENT_SECURE_CONNECTION)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH)
    .union(CapabilityFlags::CLIENT_TRANSACTIONS)
    // A renewal that changes nothing must still count as a match.
    .union(CapabilityFlags::CLIENT_FOUND_ROWS)
    .union(CapabilityFlags::CLIENT_MULTI_STATEMENTS)
    .union(CapabilityFlags::CLIENT_MULTI_RESULTS);

pub const OK: u8 = 0x00;
pub const END: u8 = 0xfe;
pub const ERROR: u8 = 0xff;
const NULL: u8 = 0xfb;

#[async_trait(?Send)]
impl Protocol for MySql {
    async fn log_in(&self, socket: Socket, server: &Server) -> Result<(Wire, u64), Failure> {
        login::log_in(Wire::new(socket), server).await
    }

    fn write_request(&self, sql: &str, outbox: &mut BytesMut) -> io::Result<()> {
        write_packet(0, &[&[Command::COM_QUERY as u8], sql.as_bytes()], outbox);
        Ok(())
    }

    fn write_goodbye(&self, outbox: &mut BytesMut) {
        write_packet(0, &[&[Command::COM_QUIT as u8]], outbox);
    }

    fn read(&self, inbox: &mut BytesMut) -> io::Result<Option<Incoming>> {
        Ok(take(inbox, read_outcome)?.map(Incoming::Outcome))
    }

    fn preparer(&self) -> Option<&dyn Preparer> {
        Some(self)
    }
}

impl Preparer for MySql {
    fn write_prepare(&self, query: &Query<'_>, outbox: &mut BytesMut) -> io::Result<()> {
        let sql = query.filled_with(|_| "?".into());
        write_packet(
            0,
            &[&[Command::COM_STMT_PREPARE as u8], sql.as_bytes()],
            outbox,
        );
        Ok(())
    }

    fn read_prepared(&self, inbox: &mut BytesMut) -> io::Result<Option<Incoming>> {
        Ok(take(inbox, read_statement)?.map(Incoming::Outcome))
    }

    fn write_execute(&self, id: u64, query: &Query<'_>, outbox: &mut BytesMut) -> io::Result<()> {
        let values = Vec::from_iter(query.values().map(|value| match value {
            Value::Bytes(bytes) => bytes.into(),
            Value::Text(text) => text.into(),
            Value::Number(number) => mysql_common::Value::Int(number.cast_signed()),
        }));
        let (request, _) = ComStmtExecuteRequestBuilder::new(id as u32).build(&values);
        write_packet(0, &[&serialized(&request)], outbox);
        Ok(())
    }
}

/// Takes from `inbox` what `read` has read, unless more of that has to come.
pub fn take<T>(
    inbox: &mut BytesMut,
    read: impl FnOnce(&mut &[u8]) -> io::Result<T>,
) -> io::Result<Option<T>> {
    let mut unread = &inbox[..];
    match read(&mut unread) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        message => {
            inbox.advance(inbox.len() - unread.len());
            message.map(Some)
        }
    }
}

pub fn serialized(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}

/// `mysql_common`'s codec cannot number the packets of several requests that are under way at once.
pub fn write_packet(number: u8, parts: &[&[u8]], outbox: &mut BytesMut) {
    outbox.put_uint_le(parts.iter().map(|part| part.len() as u64).sum(), 3);
    outbox.put_u8(number);
    parts.iter().for_each(|part| outbox.put_slice(part));
}

/// Gives a packet's number and payload, or `WouldBlock` if more of it has to come.
pub fn read_packet<'a>(unread: &mut &'a [u8]) -> io::Result<(u8, &'a [u8])> {
    let incomplete = || io::Error::from(io::ErrorKind::WouldBlock);
    let (&[low, middle, high, number], rest) = unread.split_first_chunk().ok_or_else(incomplete)?;
    let length = u32::from_le_bytes([low, middle, high, 0]) as usize;
    if !(1..=LONGEST_MESSAGE).contains(&length) {
        return Err(malformed());
    }
    let (payload, rest) = rest.split_at_checked(length).ok_or_else(incomplete)?;
    *unread = rest;
    Ok((number, payload))
}

fn read_outcome(unread: &mut &[u8]) -> io::Result<Result<Reply, Failure>> {
    let mut reply = Reply::default();
    let mut next = || read_packet(unread).map(|(_, payload)| payload);
    loop {
        let end = match next()? {
            packet @ [ERROR, ..] => return read_error(packet).map(Err),
            packet @ [OK, ..] => read_end::<CommonOkPacket>(packet)?,
            _column_count => {
                while !matches!(next()?, [END, ..]) {}
                loop {
                    match next()? {
                        packet @ [ERROR, ..] => return read_error(packet).map(Err),
                        packet @ [END, ..] => break read_end::<OldEofPacket>(packet)?,
                        row => reply.rows.push(read_row(row).ok_or_else(malformed)?),
                    }
                }
            }
        };
        reply.matched = end.affected_rows();
        // It stands in for RETURNING.
        (reply.rows).extend(end.last_insert_id().map(|id| vec![id.to_string()]));
        if !(end.status_flags()).contains(StatusFlags::SERVER_MORE_RESULTS_EXISTS) {
            return Ok(Ok(reply));
        }
    }
}

/// Our prepared statements have parameters and select no columns.
fn read_statement(unread: &mut &[u8]) -> io::Result<Result<Reply, Failure>> {
    let statement: StmtPacket = match read_packet(unread)?.1 {
        packet @ [ERROR, ..] => return read_error(packet).map(Err),
        packet => ParseBuf(packet).parse(())?,
    };
    while !matches!(read_packet(unread)?.1, [END, ..]) {}
    Ok(Ok(Reply {
        rows: Vec::new(),
        matched: statement.statement_id().into(),
    }))
}

fn read_end<Kind: OkPacketKind>(packet: &[u8]) -> io::Result<OkPacket<'_>> {
    let end = ParseBuf(packet).parse::<OkPacketDeserializer<'_, Kind>>(CAPABILITIES);
    end.map(OkPacketDeserializer::into_inner)
}

fn read_row(packet: &[u8]) -> Option<Vec<String>> {
    let (mut unread, mut row) = (ParseBuf(packet), Vec::new());
    while let Some(&first) = unread.0.first() {
        let value = match first {
            NULL => unread.checked_eat(1).map(|_| &[][..]),
            _ => unread.checked_eat_lenenc_str(),
        };
        row.push(String::from_utf8_lossy(value?).into());
    }
    Some(row)
}

pub fn read_error(packet: &[u8]) -> io::Result<Failure> {
    // Before the handshake, an error has no SQL state.
    let capabilities = match packet.get(3) {
        Some(b'#') => CAPABILITIES,
        _ => CapabilityFlags::empty(),
    };
    let ErrPacket::Error(error) = ParseBuf(packet).parse(capabilities)? else {
        return Err(malformed());
    };
    let fault = match error.error_code() {
        // The NULL of `if_writable`.
        1048 => return Ok(Failure::read_only()),
        // A deadlock, a lock wait timeout, or a row or table that changed.
        1213 | 1205 | 1020 | 1412 | 3058 => Fault::Unsettled,
        1040 | 1203 | 1226 => Fault::Full,
        // Read-only, or a cluster's node that is not ready.
        1290 | 1792 | 1836 | 1047 => Fault::Unavailable,
        // Killed, shut down or timed out; or a commit of unknown outcome.
        1053 | 1152..=1161 | 1180 | 1317 | 1927 | 3100 | 3101 | 4031 => Fault::Broken,
        // A prepared statement that is lost or stale: the next connection starts with text.
        1243 | 1615 => Fault::Broken,
        _ => Fault::Refused,
    };
    Ok(Failure {
        // A user without rights to a table is not told that it is missing.
        is_missing_table: matches!(error.error_code(), 1146 | 1142),
        ..Failure::from_server(fault, error.error_code(), error.message_ref())
    })
}
