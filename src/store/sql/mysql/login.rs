//! MySQL's handshake: TLS, and the authentication plugins that servers have by default.

use std::panic::catch_unwind;

use mysql_common::auth::plugins::caching_sha2_password::scramble_sha256;
use mysql_common::auth::plugins::mysql_native_password::scramble_native;
use mysql_common::constants::CapabilityFlags;
use mysql_common::crypto;
use mysql_common::io::ParseBuf;
use mysql_common::packets::{
    AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest,
};

use super::protocol::{
    CAPABILITIES, END, ERROR, OK, read_error, read_packet, serialized, take, write_packet,
};
use crate::store::Fault;
use crate::store::sql::connection::Server;
use crate::store::sql::dialect::{Failure, malformed};
use crate::store::sql::wire::{LONGEST_MESSAGE, Wire, agrees_on_tls, plain_password};
use crate::text;

const MORE_DATA: u8 = 0x01;
const SEND_PUBLIC_KEY: u8 = 0x02;
const PASSWORD_WAS_CACHED: u8 = 0x03;
const SEND_PASSWORD: u8 = 0x04;
const NONCE_LENGTH: usize = 20;
/// Makes `mysql_common` ask for this collation, `utf8mb4_general_ci`.
const UTF8MB4: (u8, (u16, u16, u16)) = (45, (5, 7, 0));

struct Exchange {
    wire: Wire,
    next_number: u8,
}

pub async fn log_in(wire: Wire, server: &Server) -> Result<(Wire, u64), Failure> {
    let config = &server.config;
    let mut exchange = Exchange {
        wire,
        next_number: 0,
    };
    let packet = exchange.receive().await?;
    let handshake: HandshakePacket<'_> = ParseBuf(&packet).parse(()).map_err(|_| malformed())?;

    let mut capabilities = CAPABILITIES | CapabilityFlags::CLIENT_CONNECT_WITH_DB;
    let offers_tls = (handshake.capabilities()).contains(CapabilityFlags::CLIENT_SSL);
    let is_encrypted = agrees_on_tls(server, offers_tls)?;
    if is_encrypted {
        capabilities |= CapabilityFlags::CLIENT_SSL;
        let request = SslRequest::new(capabilities, LONGEST_MESSAGE as u32, UTF8MB4.0);
        exchange.send(&serialized(&request));
        exchange.wire = exchange.wire.secure(server).await?;
    }

    // If the user has another plugin, the server asks for that one next.
    let plugin = match handshake.auth_plugin() {
        Some(plugin @ AuthPlugin::CachingSha2Password) => plugin,
        _ => AuthPlugin::MysqlNativePassword,
    };
    let mut nonce = handshake.nonce();
    exchange.send(&serialized(&HandshakeResponse::new(
        Some(proof(&plugin, &nonce, server)?),
        UTF8MB4.1,
        Some(config.user.as_bytes()),
        Some(config.database.as_bytes()),
        Some(plugin),
        capabilities,
        None,
        LONGEST_MESSAGE as u32,
    )));
    let password = [&config.password[..], &[0]].concat();
    loop {
        match &exchange.receive().await?[..] {
            [OK, ..] => return Ok((exchange.wire, handshake.connection_id().into())),
            packet @ [END, ..] => {
                let switch: AuthSwitchRequest<'_> = ParseBuf(packet).parse(())?;
                nonce = switch.plugin_data().into();
                exchange.send(&proof(&switch.auth_plugin(), &nonce, server)?);
            }
            [MORE_DATA, PASSWORD_WAS_CACHED] => {}
            [MORE_DATA, SEND_PASSWORD] if is_encrypted || config.is_private() => {
                exchange.send(&password);
            }
            [MORE_DATA, SEND_PASSWORD] => {
                exchange.send(&[SEND_PUBLIC_KEY]);
                let key = exchange.receive().await?;
                exchange.send(&encrypted(&password, &nonce, &key[1..])?);
            }
            _ => return Err(malformed().into()),
        }
    }
}

fn proof(plugin: &AuthPlugin<'_>, nonce: &[u8], server: &Server) -> Result<Vec<u8>, Failure> {
    let (nonce, password) = (nonce.first_chunk::<NONCE_LENGTH>(), &server.config.password);
    let proof = match (plugin, nonce) {
        (AuthPlugin::MysqlNativePassword, Some(nonce)) => {
            scramble_native(nonce, password).map(Vec::from)
        }
        (AuthPlugin::CachingSha2Password, Some(nonce)) => {
            scramble_sha256(nonce, password).map(Vec::from)
        }
        (AuthPlugin::MysqlClearPassword, _) => Some([plain_password(server)?, &[0]].concat()),
        _ => {
            let plugin = text::quoted(plugin.as_bytes());
            let cause = format!("the authentication plugin {plugin} is not supported");
            return Err(Failure::new(Fault::Denied, cause));
        }
    };
    Ok(proof.unwrap_or_default())
}

fn encrypted(password: &[u8], nonce: &[u8], key: &[u8]) -> Result<Vec<u8>, Failure> {
    let mask = nonce.iter().take(NONCE_LENGTH).cycle();
    let masked = Vec::from_iter(password.iter().zip(mask).map(|(byte, mask)| byte ^ mask));
    // Some malformed keys make it panic.
    let encrypted = catch_unwind(|| crypto::encrypt(&masked, key).ok());
    encrypted.unwrap_or_default().ok_or_else(|| {
        let cause = "the server's public key cannot encrypt the password; use TLS";
        Failure::new(Fault::Denied, cause)
    })
}

impl Exchange {
    fn send(&mut self, payload: &[u8]) {
        write_packet(self.next_number, &[payload], &mut self.wire.outbox);
        self.next_number = self.next_number.wrapping_add(1);
    }

    /// Never empty.
    async fn receive(&mut self) -> Result<Vec<u8>, Failure> {
        let read = |unread: &mut &[u8]| read_packet(unread).map(|it| (it.0, it.1.to_vec()));
        let (number, payload) = self.wire.receive(|inbox| take(inbox, read)).await?;
        self.next_number = number.wrapping_add(1);
        match payload[0] {
            ERROR => Err(read_error(&payload)?),
            _ => Ok(payload),
        }
    }
}
