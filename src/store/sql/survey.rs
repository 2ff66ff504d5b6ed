//! Lists the table's keys, and names the server's risks.

use super::Table;
use super::config::{Config, Encryption};
use super::dialect::{Failure, malformed};
use super::query::Value;
use crate::store::survey::checked;
use crate::store::{Cursor, Page, StoreResult};

const PAGE: usize = 128;

impl Table {
    pub(super) async fn list(&self, from: &Cursor) -> StoreResult<Page> {
        let Config {
            dialect,
            prefix,
            tables,
            ..
        } = &*self.server.config;
        let literal = |bytes: &[u8]| Value::Bytes(bytes).literal(*dialect);
        let sql = format!(
            "SELECT {} FROM {} WHERE name > {} AND SUBSTR(name, 1, {}) = {} \
            AND owner <> '' AND expires_at > {} ORDER BY name LIMIT {PAGE}",
            dialect.to_hex("name"),
            tables.locks,
            literal(&[prefix.as_bytes(), &from.position].concat()),
            prefix.len(),
            literal(prefix.as_bytes()),
            dialect.now(),
        );
        let (reply, _) = self.client.run(&sql).await?;
        self.client.close_if_crowded();
        let key = |row: &Vec<String>| from_hex(row.first()?.get(2 * prefix.len()..)?);
        let keys: Option<Vec<_>> = reply.rows.iter().map(key).collect();
        let keys = keys.ok_or_else(|| self.server.error(Failure::from(malformed())))?;
        Ok(Page {
            next: keys.get(PAGE - 1).cloned().map(Cursor::at),
            keys,
        })
    }

    pub(super) async fn risks(&self) -> StoreResult<Vec<String>> {
        let (config, mut findings) = (&self.server.config, Vec::new());
        for risk in config.dialect.risks() {
            let sql = format!("SELECT 1 FROM (SELECT 1) AS one WHERE {}", risk.condition);
            let found = self.client.run(&sql).await.map(|(reply, _)| {
                let finding = |_| format!("{} {}", config.address, risk.finding);
                Vec::from_iter(reply.rows.first().map(finding))
            });
            findings.extend(checked(risk.subject, found)?);
        }
        self.client.close_if_crowded();
        Ok(findings)
    }
}

impl Config {
    /// TLS that is only taken where it is offered promises nothing.
    pub fn tls_risk(&self) -> Option<String> {
        let is_required = self.encryption == Encryption::Required;
        self.tls.risk(self).filter(|_| is_required)
    }
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    let byte = |digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    hex.as_bytes().chunks(2).map(byte).collect()
}
