//! rustls's own checks of a server's certificate, less those that the DSN turns off.

use std::io;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::TlsOptions;

#[derive(Debug)]
pub struct Verifier {
    issuer: Option<Arc<WebPkiServerVerifier>>,
    trusts_any_name: bool,
    provider: Arc<CryptoProvider>,
}

impl Verifier {
    pub fn new(options: &TlsOptions, provider: &Arc<CryptoProvider>) -> io::Result<Self> {
        Ok(Self {
            issuer: (!options.trusts_any_issuer)
                .then(|| issuer_check(options, provider))
                .transpose()?,
            trusts_any_name: options.trusts_any_name,
            provider: Arc::clone(provider),
        })
    }
}

fn issuer_check(
    options: &TlsOptions,
    provider: &Arc<CryptoProvider>,
) -> io::Result<Arc<WebPkiServerVerifier>> {
    let found = match (options.ca_file.as_deref(), options.ca_directory.as_deref()) {
        (None, None) => rustls_native_certs::load_native_certs(),
        (file, directory) => rustls_native_certs::load_certs_from_paths(file, directory),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(found.certs);
    let builder = WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(provider));
    builder.build().map_err(|_| {
        let cause = found.errors.first().map(|error| format!(": {error}"));
        io::Error::other(format!(
            "found no CA certificate{}",
            cause.unwrap_or_default()
        ))
    })
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::{NotValidForName, NotValidForNameContext};
        let issuer = self.issuer.as_ref();
        match issuer.map(|it| it.verify_server_cert(certificate, intermediates, name, ocsp, now)) {
            // The name is checked last, so the chain was good.
            Some(Err(rustls::Error::InvalidCertificate(
                NotValidForName | NotValidForNameContext { .. },
            ))) if self.trusts_any_name => Ok(ServerCertVerified::assertion()),
            Some(verdict) => verdict,
            None => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}
