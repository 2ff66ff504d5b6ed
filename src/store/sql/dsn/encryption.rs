//! Reads the TLS options of libpq, MySQL's clients and JDBC, with the meaning that they have there.

use std::path::PathBuf;

use crate::store::sql::config::Encryption;
use crate::store::tls::TlsOptions;
use crate::store::url::{Options, boolean};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

fn mode(value: &str) -> Result<Mode, &'static str> {
    match value.to_ascii_lowercase().replace('_', "-").as_str() {
        "disable" | "disabled" => Ok(Mode::Disable),
        "allow" | "prefer" | "preferred" => Ok(Mode::Prefer),
        "require" | "required" | "no-verify" => Ok(Mode::Require),
        "verify-ca" => Ok(Mode::VerifyCa),
        "verify-full" | "verify-identity" => Ok(Mode::VerifyFull),
        _ => Err("must be disable, prefer, require, verify-ca or verify-full"),
    }
}

pub fn read(
    options: &mut Options,
    is_postgres: bool,
    is_local: bool,
) -> Result<(Encryption, TlsOptions), String> {
    let given = TlsOptions::take_from(options)?;
    let mut tls = given.clone().unwrap_or_default();
    let mut path = |spellings: &[&str], given: Option<PathBuf>| {
        let path = options.take(spellings)?.filter(|it| !it.is_empty());
        Ok::<_, String>(path.map(PathBuf::from).or(given))
    };
    tls.ca_file = path(&["sslrootcert", "sslca", "ssl_ca", "ssl-ca"], tls.ca_file)?;
    tls.certificate = path(&["sslcert", "ssl_cert", "ssl-cert"], tls.certificate)?;
    tls.private_key = path(&["sslkey", "ssl_key", "ssl-key"], tls.private_key)?;
    if tls.private_key.is_some() && tls.certificate.is_none() {
        return Err("the option \"sslkey\" needs \"sslcert\"".into());
    }
    let names_system = tls.ca_file.take_if(|it| it.as_os_str() == "system");
    let has_ca = names_system.is_some() || tls.ca_file.is_some() || tls.ca_directory.is_some();

    let named = options.parse(&["sslmode", "ssl-mode", "ssl_mode", "sslMode"], mode)?;
    let switch = options.parse(&["ssl", "useSSL", "requireSSL"], boolean)?;
    let verifies = options.parse(&["verifyServerCertificate"], boolean)?;
    // Channel binding is not implemented. Full verification keeps out the same impostor.
    let binds = options.take(&["channel_binding"])?.as_deref() == Some("require");
    let is_asked_for = given.is_some() || has_ca || tls.certificate.is_some();
    let mode = match (named, switch) {
        (Some(Mode::Disable), Some(true))
        | (Some(Mode::Require | Mode::VerifyCa | Mode::VerifyFull), Some(false)) => {
            return Err("its TLS options contradict each other".into());
        }
        _ if binds || names_system.is_some() => Mode::VerifyFull,
        (_, Some(false)) => Mode::Disable,
        (Some(Mode::Prefer | Mode::Require), _) if has_ca => Mode::VerifyCa,
        (None | Some(Mode::Prefer), Some(true)) => Mode::VerifyFull,
        (Some(mode), _) => mode,
        (None, None) if is_asked_for => Mode::VerifyFull,
        (None, None) if is_postgres => Mode::Prefer,
        (None, None) => Mode::Disable,
    };
    tls.trusts_any_issuer |=
        matches!(mode, Mode::Prefer | Mode::Require) || verifies == Some(false);
    tls.trusts_any_name |= mode == Mode::VerifyCa;
    let encryption = match mode {
        // PostgreSQL has no TLS on a Unix socket, and libpq ignores the mode there.
        _ if is_postgres && is_local => Encryption::Off,
        Mode::Disable => Encryption::Off,
        Mode::Prefer => Encryption::IfOffered,
        _ => Encryption::Required,
    };
    Ok((encryption, tls))
}
