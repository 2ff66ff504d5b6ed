//! Makes one answer of what the members say about a key's holder.

use super::Quorum;
use super::votes::{LEAST_GRACE, Votes, grace_to_decide};
use crate::store::{Fault, Holder, Inspection, Name, StoreError, StoreResult};

impl Quorum {
    pub async fn agreed_inspection(&self, name: &Name) -> StoreResult<Inspection> {
        // Members that name different holders may be in the middle of a transfer.
        let is_free = |answers: &[Inspection]| {
            self.blocks_a_majority(answers.iter().filter(|it| it.holders.is_empty()).count())
        };
        let is_settled = |answers: &[Inspection]| {
            let has_fence = |holder: Holder| holder.fence == self.agreed_fence(answers, &holder);
            is_free(answers) || self.holder(answers).is_some_and(has_fence)
        };
        let grace = |answers: &[Inspection]| match self.holder(answers) {
            Some(_) => Some(LEAST_GRACE),
            None => Some(grace_to_decide(name)),
        };
        let Votes { answers, failures } = self
            .poll(|member| member.inspect(name), is_settled, grace)
            .await;
        if answers.len() < self.majority() {
            return Err(self.no_majority(&failures));
        }
        let holder = self.holder(&answers);
        if holder.is_none() && !is_free(&answers) {
            let cause = "those of its servers that answer disagree about the holder";
            return Err(StoreError::new(Fault::Unsettled, &name.dsn, cause));
        }
        Ok(Inspection {
            holders: holder.into_iter().collect(),
            waiters: answers.iter().map(|it| it.waiters).max().unwrap_or(0),
        })
    }

    /// The holder that a majority names, with its shortest lease.
    fn holder(&self, answers: &[Inspection]) -> Option<Holder> {
        let all = || answers.iter().flat_map(|answer| &answer.holders);
        all().find_map(|holder| {
            let copies = || all().filter(|other| other.token == holder.token);
            (copies().count() >= self.majority()).then(|| Holder {
                fence: (self.agreed_fence(answers, holder))
                    .or(copies().filter_map(|copy| copy.fence).max()),
                time_left: copies().filter_map(|copy| copy.time_left).min(),
                ..holder.clone()
            })
        })
    }

    /// Each member makes a fence of its own, until one is written back. That one must stay.
    fn agreed_fence(&self, answers: &[Inspection], holder: &Holder) -> Option<u64> {
        let copies = answers.iter().flat_map(|answer| &answer.holders);
        let fences = copies.filter_map(|copy| copy.fence.filter(|_| copy.token == holder.token));
        let count = |fence: &u64| fences.clone().filter(|other| other == fence).count();
        fences.clone().find(|fence| count(fence) >= self.majority())
    }
}
