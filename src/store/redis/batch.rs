//! Several keys in one script, where they are on one server.

use std::sync::Arc;

use async_trait::async_trait;

use super::calls::{milliseconds, read_fences};
use super::client::Request;
use super::node::Node;
use super::script::{ACQUIRE_ALL, RELEASE_ALL};
use super::{Redis, reply};
use crate::store::{Batch, Claim, StoreResult};

#[async_trait(?Send)]
impl Batch for Redis {
    async fn acquire_all(&self, claims: &[Arc<Claim>]) -> StoreResult<Result<Vec<u64>, usize>> {
        let first = &claims[0];
        let call = |_: &Node| {
            let mut call = ACQUIRE_ALL.call(5 * claims.len());
            for claim in claims {
                let keys = self.keys(claim);
                call.arg((keys.of_queue(), keys.void(&claim.token)));
            }
            call.arg((milliseconds(first.lease), tokens(claims)));
            call
        };
        let request = Request {
            keys: &self.keys(first),
            script: &ACQUIRE_ALL,
            lease: first.lease,
            read: read_fences,
            must_replicate: Result::is_ok,
            is_vote: true,
        };
        Ok(self.client.run(request, call).await?.answer)
    }

    async fn release_all(&self, claims: &[Arc<Claim>]) -> StoreResult<bool> {
        let first = &claims[0];
        let call = |_: &Node| {
            let mut call = RELEASE_ALL.call(5 * claims.len());
            for claim in claims {
                let keys = self.keys(claim);
                call.arg((keys.of_queue(), keys.receipt(&self.id)));
            }
            call.arg((self.receipt_life(first), tokens(claims)));
            call
        };
        let request = Request {
            keys: &self.keys(first),
            script: &RELEASE_ALL,
            lease: first.lease,
            read: reply::flag,
            must_replicate: self.must_replicate_release(),
            is_vote: false,
        };
        Ok(self.client.run(request, call).await?.answer)
    }
}

fn tokens(claims: &[Arc<Claim>]) -> Vec<&str> {
    claims.iter().map(|claim| &*claim.token).collect()
}
