//! Locks in a table, on MySQL, MariaDB or PostgreSQL. This file turns the store's operations into
//! `statements`, and `client` sends them. The first request of each operation does all that must
//! not be left half done.

mod client;
mod config;
mod connection;
mod dialect;
mod dsn;
mod line;
#[cfg(feature = "mysql")]
mod mysql;
#[cfg(feature = "postgres")]
mod postgres;
mod query;
mod receipts;
mod row;
mod statements;
mod survey;
mod waits;
mod wire;

use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join;
use tokio::time::{sleep, timeout};

use super::{
    Answer, Busy, Claim, Cursor, Fault, Inspection, Name, Page, Place, Renewal, Renewed, Store,
    StoreResult, Wake,
};
use client::Client;
use connection::Server;
use line::Line;
use query::Sql;
use receipts::Receipts;
use row::Row;
use statements::{Count, Statements};
use waits::Waits;

pub use dsn::{configure, configure_pdo, is_pdo, is_scheme};

/// One release in this many is followed by a sweep, which deletes several times as many rows.
const SWEEP_EVERY: u64 = 128;

struct Table {
    server: Rc<Server>,
    client: Client,
    line: Line,
    waits: Waits,
    receipts: Receipts,
}

impl Table {
    fn new(server: Rc<Server>) -> Self {
        Self {
            client: Client::new(Rc::clone(&server)),
            line: Line::new(Rc::clone(&server)),
            waits: Waits::default(),
            receipts: Receipts::default(),
            server,
        }
    }

    fn statements(&self, name: &Name) -> Statements<'_> {
        Statements::new(&self.server, &name.key)
    }

    async fn look(&self, sql: String) -> StoreResult<Row> {
        let (reply, _) = self.client.run(&sql).await?;
        Row::read(&reply).map_err(|failure| {
            self.client.close();
            self.server.error(failure)
        })
    }

    async fn change(&self, sql: String) -> StoreResult<Renewed> {
        Ok(match self.client.run(&sql).await?.0.matched {
            0 => Renewed::Gone,
            _ => Renewed::Kept { until: None },
        })
    }

    /// Whether a newcomer should join the line without asking first, which could starve those in
    /// it. Only a key that was just waited for is worth the request. A quorum needs every vote.
    async fn has_line(&self, statements: &Statements<'_>) -> StoreResult<bool> {
        let config = &self.server.config;
        match self.line.recent_turn() {
            Some(turn) if !config.is_in_quorum && turn == statements.turn() => {
                let (reply, _) = self.client.run(&config.dialect.is_turn_free(turn)).await?;
                Ok(matches!(reply.number(0, 0), Ok(0)))
            }
            _ => Ok(false),
        }
    }

    /// Finds out who was in the way, and keeps the claim among the waiters.
    async fn refusal(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Busy> {
        let statements = self.statements(&claim.name);
        let token = claim.token.as_str();
        let listing = place.and_then(|place| self.waits.due_listing(token, place.life));
        let count = match self.waits.is_listed(token) {
            true => Count::AheadOf(token),
            false => Count::Nobody,
        };
        let enlist = listing.map(|listing| statements.enlist(token, listing));
        let row = self
            .look(script([enlist, Some(statements.look(count))]))
            .await?;
        if row.has_withdrawn(token) {
            let failure = dialect::Failure::new(Fault::Refused, "the claim was withdrawn");
            return Err(self.server.error(failure));
        }
        self.waits
            .note_answer(token, row.waiters, listing.is_some());
        Ok(Busy {
            expires_in: (row.holder.as_ref()).map_or(Some(Duration::ZERO), |it| it.time_left),
            holder: row.holder.map(|holder| holder.token),
            ..Busy::default()
        })
    }
}

#[async_trait(?Send)]
impl Store for Table {
    async fn acquire(&self, claim: &Claim, place: Option<Place>) -> StoreResult<Answer> {
        let (statements, token) = (self.statements(&claim.name), claim.token.as_str());
        if place.is_some() && self.waits.begin(token) && self.has_line(&statements).await? {
            return Ok(Answer::Busy(Busy::default()));
        }
        let query = statements.acquire(claim);
        let (reply, session) = self.client.submit(Sql::Query(&query)).await?;
        if reply.rows.is_empty() {
            let busy = self.refusal(claim, place).await;
            self.client.close_if_crowded();
            return busy.map(Answer::Busy);
        }
        let fence = reply.number(0, 0).map_err(|it| self.server.error(it))?;
        if self.waits.is_listed(token) {
            // If this fails, the entry expires.
            self.client.post(&statements.unlist(token));
        }
        self.waits.end(token);
        if claim.is_detached {
            self.line.place_of(token).leave();
            self.client.close_if_crowded();
        }
        Ok(Answer::Granted {
            fence: fence.into(),
            server: Some(session.server),
            kept_until: None,
        })
    }

    async fn renew(&self, claim: &Claim, renewal: Renewal) -> StoreResult<Renewed> {
        self.change(self.statements(&claim.name).renew(&claim.token, renewal))
            .await
    }

    async fn transfer(&self, claim: &Claim, heir: &Claim) -> StoreResult<Renewed> {
        self.change(self.statements(&claim.name).transfer(&claim.token, heir))
            .await
    }

    async fn release(&self, claim: &Claim) -> StoreResult<bool> {
        let (statements, token) = (self.statements(&claim.name), claim.token.as_str());
        let receipt = self.receipts.expect(token);
        let mut place = self.line.place_of(token);
        let (dialect, query) = (
            self.server.config.dialect,
            statements.release(token, receipt.id),
        );
        let notification = dialect.notification(statements.turn());
        let wakes_early = notification.is_none();
        let notification = notification.filter(|_| !place.is_first());
        let must_unlist = claim.is_in_doubt() || self.waits.is_listed(token);
        let text = (must_unlist || notification.is_some()).then(|| {
            script([
                claim.is_in_doubt().then(|| statements.withdraw(token)),
                must_unlist.then(|| statements.unlist(token)),
                Some(query.text(dialect) + &notification.unwrap_or_default()),
            ])
        });
        let sql = text.as_deref().map_or(Sql::Query(&query), Sql::Text);
        let behind_it = async {
            // The next in line is on its way while this commits, and waits at the row's lock.
            if wakes_early {
                place.leave();
            }
            if receipt.id.is_multiple_of(SWEEP_EVERY) {
                self.client.post(&statements.sweep());
            }
        };
        let (released, ()) = join(self.client.submit(sql), behind_it).await;
        place.leave();
        let had_grant = released?.0.matched > 0
            || receipt.is_vouched_for_by(&self.look(statements.look(Count::Nobody)).await?);
        self.receipts.settle(&receipt);
        self.waits.end(token);
        self.client.close_if_crowded();
        Ok(had_grant)
    }

    async fn woken(&self, claim: &Claim, _busy: &Busy) -> Wake {
        let standing = self.waits.standing(&claim.token);
        if standing.is_far_back() || !self.client.is_connected() {
            self.line.close();
            self.client.close();
            sleep(standing.pause_while_disconnected()).await;
            return Wake::Never;
        }
        if !self.client.has_own_session() {
            return Wake::Never;
        }
        let turn = self.statements(&claim.name).turn();
        // Whoever is ahead in the line may be frozen, or have lost the key.
        timeout(standing.patience(), self.line.wait(&claim.token, turn))
            .await
            .unwrap_or(Wake::AskAgain)
    }

    async fn keys(&self, _: &Name, from: &Cursor) -> StoreResult<Page> {
        self.list(from).await
    }

    async fn diagnose(&self, _: &Name) -> StoreResult<Vec<String>> {
        self.risks().await
    }

    async fn inspect(&self, name: &Name) -> StoreResult<Inspection> {
        let row = self.look(self.statements(name).look(Count::All)).await?;
        self.client.close_if_crowded();
        Ok(Inspection {
            holders: row.holder.into_iter().collect(),
            waiters: row.waiters,
        })
    }

    fn reconnect(&self, silent_for: Duration) {
        self.client.reconnect(silent_for);
    }
}

/// Statements that travel in one request.
fn script<const N: usize>(statements: [Option<String>; N]) -> String {
    Vec::from_iter(statements.into_iter().flatten()).join("; ")
}
