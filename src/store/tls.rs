//! TLS, verified unless the DSN says otherwise.

mod verifier;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, crypto};
use tokio_rustls::TlsConnector;

use super::net::{Address, Socket};
use super::url::{Options, boolean};
use verifier::Verifier;

const REREAD_AFTER: Duration = Duration::from_secs(1);

/// PHP's SSL context options that change nothing here: TLS 1.2 and 1.3 with sound ciphers.
const IGNORED: [&str; 8] = [
    "SNI_enabled",
    "capture_peer_cert",
    "capture_peer_cert_chain",
    "ciphers",
    "crypto_type",
    "disable_compression",
    "security_level",
    "verify_depth",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TlsOptions {
    pub ca_file: Option<PathBuf>,
    pub ca_directory: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub private_key: Option<PathBuf>,
    pub peer_name: Option<String>,
    pub trusts_any_issuer: bool,
    pub trusts_any_name: bool,
    /// What to offer through ALPN.
    pub protocols: Vec<Vec<u8>>,
}

impl TlsOptions {
    /// Takes PHP's SSL context options, as `ssl[name]` or `stream[name]`. None if there are none.
    pub fn take_from(options: &mut Options) -> Result<Option<Self>, String> {
        let mut context = options.take_group(&["ssl", "stream"]);
        if context.is_empty() {
            return Ok(None);
        }
        let mut path = |name| context.take(&[name]).map(|it| it.map(PathBuf::from));
        let tls = Self {
            ca_file: path("cafile")?,
            ca_directory: path("capath")?,
            certificate: path("local_cert")?,
            private_key: path("local_pk")?,
            peer_name: context.take(&["peer_name"])?,
            trusts_any_issuer: (context.parse(&["verify_peer"], boolean)? == Some(false))
                | (context.parse(&["allow_self_signed"], boolean)? == Some(true)),
            trusts_any_name: context.parse(&["verify_peer_name"], boolean)? == Some(false),
            protocols: Vec::new(),
        };
        context.take_all(|name| IGNORED.contains(&name));
        context.refuse_rest()?;
        if tls.private_key.is_some() && tls.certificate.is_none() {
            return Err("the option \"local_pk\" needs \"local_cert\"".into());
        }
        Ok(Some(tls))
    }

    pub fn risk(&self, store: impl std::fmt::Display) -> Option<String> {
        let flaw = match (self.trusts_any_issuer, self.trusts_any_name) {
            (true, _) => "verifies nothing, so anyone on the way",
            (false, true) => {
                "does not verify the name, so anyone with a certificate from the same CA"
            }
            (false, false) => return None,
        };
        Some(format!("TLS to {store} {flaw} can pose as the server."))
    }

    pub fn client_config(&self) -> io::Result<ClientConfig> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is far smaller to build and load"
        )]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Verifier::new(self, &provider)?;
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some(certificate) = &self.certificate else {
            return Ok(builder.with_no_client_auth());
        };
        let key = self.private_key.as_ref().unwrap_or(certificate);
        let unreadable = |path: &PathBuf, error| {
            io::Error::other(format!("cannot read {}: {error}", path.display()))
        };
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
        let chain = chain.map_err(|error| unreadable(certificate, error))?;
        let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
        builder
            .with_client_auth_cert(chain, key)
            .map_err(io::Error::other)
    }
}

/// One thread's TLS client. A new connection reads the files anew, since certificates are rotated
/// more often than workers are.
pub struct Tls {
    options: TlsOptions,
    connector: Mutex<Option<(Instant, TlsConnector)>>,
}

impl Tls {
    pub fn new(options: TlsOptions) -> Self {
        Self {
            options,
            connector: Mutex::default(),
        }
    }

    pub async fn secure(&self, socket: Socket, address: &Address) -> io::Result<Socket> {
        let connector = self.connector()?;
        let name = self.options.peer_name.as_deref().unwrap_or(address.host());
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
        Ok(Box::new(connector.connect(name, socket).await?))
    }

    fn connector(&self) -> io::Result<TlsConnector> {
        let mut last = self.connector.lock();
        if let Some((_, connector)) = last.as_ref().filter(|it| it.0.elapsed() < REREAD_AFTER) {
            return Ok(connector.clone());
        }
        let mut config = self.options.client_config()?;
        config.alpn_protocols.clone_from(&self.options.protocols);
        let connector = TlsConnector::from(Arc::new(config));
        *last = Some((Instant::now(), connector.clone()));
        Ok(connector)
    }
}
