//! Tells the repeat of a good release from the release of a grant that was lost.
//!
//! A row keeps a receipt for each of its last few releases: the server's time, and a digest of the
//! token and of the client that released it. So a release by another process counts as a loss.

use std::cell::RefCell;
use std::collections::VecDeque;

use tokio::time::Instant;
use uuid::Uuid;

use super::row::Row;
use super::statements::digest;

const TIME_DIGITS: usize = 16;
const RECEIPT_LENGTH: usize = TIME_DIGITS + 16;
pub const RECEIPTS_LENGTH: usize = 16 * RECEIPT_LENGTH;
const MOST_UNANSWERED: usize = 256;

pub struct Receipts {
    client: Uuid,
    /// When each release without an answer was first sent.
    unanswered: RefCell<VecDeque<(u64, Instant)>>,
}

pub struct Receipt {
    pub id: u64,
    /// Set for a repeat.
    first_sent: Option<Instant>,
}

impl Default for Receipts {
    fn default() -> Self {
        Self {
            client: Uuid::new_v4(),
            unanswered: RefCell::default(),
        }
    }
}

impl Receipts {
    pub fn expect(&self, token: &str) -> Receipt {
        let id = digest(&[self.client.as_bytes(), token.as_bytes()]);
        let mut unanswered = self.unanswered.borrow_mut();
        let first_sent = unanswered.iter().find(|it| it.0 == id).map(|it| it.1);
        if first_sent.is_none() {
            unanswered.truncate(MOST_UNANSWERED - 1);
            unanswered.push_front((id, Instant::now()));
        }
        Receipt { id, first_sent }
    }

    pub fn settle(&self, receipt: &Receipt) {
        self.unanswered.borrow_mut().retain(|it| it.0 != receipt.id);
    }
}

impl Receipt {
    /// True if the row has this receipt, or if releases since the first copy have pushed it out.
    pub fn is_vouched_for_by(&self, row: &Row) -> bool {
        let oldest = (row.receipts.get(RECEIPTS_LENGTH - RECEIPT_LENGTH..))
            .and_then(|receipt| receipt.get(..TIME_DIGITS)?.parse::<u64>().ok());
        let is_pushed_out = oldest.zip(self.first_sent).is_some_and(|(oldest, sent)| {
            u128::from(row.now.saturating_sub(oldest)) < sent.elapsed().as_micros()
        });
        is_pushed_out || row.receipts.contains(&format!("{:016x}", self.id))
    }
}
