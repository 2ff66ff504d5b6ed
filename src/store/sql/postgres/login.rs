//! PostgreSQL's start-up: TLS, and authentication by password or certificate.

use bytes::Buf;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

use super::protocol::{read_error, read_message};
use crate::store::Fault;
use crate::store::sql::config::Encryption;
use crate::store::sql::connection::Server;
use crate::store::sql::dialect::{Failure, malformed};
use crate::store::sql::wire::{Wire, agrees_on_tls, plain_password};

pub async fn log_in(mut wire: Wire, server: &Server) -> Result<(Wire, u64), Failure> {
    let config = &server.config;
    if config.encryption != Encryption::Off {
        wire = negotiate_tls(wire, server).await?;
    }
    let parameters = [
        ("user", config.user.as_str()),
        ("database", &config.database),
        ("application_name", "distlock"),
    ];
    let options = config.session_options.as_deref().map(|it| ("options", it));
    frontend::startup_message(parameters.into_iter().chain(options), &mut wire.outbox)?;

    let mut scram = ScramSha256::new(&config.password, ChannelBinding::unsupported());
    let mut number = 0;
    loop {
        let message = wire.receive(read_message).await?;
        let outbox = &mut wire.outbox;
        match message {
            Message::AuthenticationCleartextPassword => {
                frontend::password_message(plain_password(server)?, outbox)?;
            }
            Message::AuthenticationMd5Password(challenge) => {
                let hash = md5_hash(config.user.as_bytes(), &config.password, challenge.salt());
                frontend::password_message(hash.as_bytes(), outbox)?;
            }
            Message::AuthenticationSasl(_) => {
                scram = ScramSha256::new(&config.password, ChannelBinding::unsupported());
                frontend::sasl_initial_response(SCRAM_SHA_256, scram.message(), outbox)?;
            }
            Message::AuthenticationSaslContinue(challenge) => {
                scram.update(challenge.data())?;
                frontend::sasl_response(scram.message(), outbox)?;
            }
            Message::AuthenticationSaslFinal(proof) => scram.finish(proof.data())?,
            Message::BackendKeyData(key) => number = key.process_id().unsigned_abs().into(),
            Message::ReadyForQuery(_) => return Ok((wire, number)),
            Message::ErrorResponse(error) => return Err(read_error(&error)?),
            Message::AuthenticationOk
            | Message::ParameterStatus(_)
            | Message::NoticeResponse(_) => {}
            _ => {
                let cause = "the server asks for a kind of authentication that is not supported";
                return Err(Failure::new(Fault::Denied, cause));
            }
        }
    }
}

async fn negotiate_tls(mut wire: Wire, server: &Server) -> Result<Wire, Failure> {
    frontend::ssl_request(&mut wire.outbox);
    let is_offered = match wire.receive(|inbox| Ok(inbox.try_get_u8().ok())).await? {
        b'S' => true,
        b'N' => false,
        _ => return Err(malformed().into()),
    };
    match agrees_on_tls(server, is_offered)? {
        true => wire.secure(server).await,
        false => Ok(wire),
    }
}
