//! The thread that renews holds, reports their loss, and finishes the releases that PHP could not
//! wait for.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use super::breaker::Breaker;
use super::driver;
use super::hold::{Hold, Loss};
use super::retry::{Budget, persist};
use crate::process;
use crate::store::{Claim, Pool};
use crate::telemetry::{Event, Journal, Kind, metrics};

/// Past this many, an outage is left to the leases to clean up after.
const MOST_ERRANDS: usize = 16_384;
const IDLE: Duration = Duration::from_secs(86_400);

/// Gets the attention of the thread that owns the holds. It must not block.
pub type Bell = Box<dyn Fn() + Send>;

#[derive(Default)]
pub struct Watchdog {
    pub journal: Journal,
    agenda: Mutex<Agenda>,
    changed: Notify,
    releases_done: Condvar,
    bell: Mutex<Option<Bell>>,
}

/// Something that PHP's thread cannot wait for.
pub enum Errand {
    /// Keep trying until then, by when the store has forgotten the claim anyway.
    Release {
        until: Instant,
    },
    Probe(Breaker),
}

/// An entry in the agenda.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Appointment(Instant, u64);

enum Task {
    Check(Arc<Hold>),
    Release { claim: Arc<Claim>, until: Instant },
}

#[derive(Default)]
struct Agenda {
    checks: BTreeMap<Appointment, Task>,
    serial: u64,
    errands: Vec<(Arc<Claim>, Errand)>,
    unfinished_releases: usize,
    /// The thread sleeps until then even if the hold that set it is gone. So short sections,
    /// whose checks fall later, never have to wake it.
    alarm: Option<Instant>,
    next_ring: Option<Instant>,
    is_retired: bool,
}

impl Agenda {
    fn add_errand(&mut self, claim: Arc<Claim>, errand: Errand) {
        if self.unfinished_releases < MOST_ERRANDS {
            self.unfinished_releases += usize::from(matches!(errand, Errand::Release { .. }));
            self.errands.push((claim, errand));
        }
    }
}

impl Watchdog {
    pub fn start() -> io::Result<Arc<Self>> {
        let watchdog = Arc::new(Self::default());
        let (shared, runtime) = (Arc::clone(&watchdog), driver::runtime()?);
        process::spawn("distlock", move || runtime.block_on(shared.run()))?;
        Ok(watchdog)
    }

    pub fn watch(&self, hold: &Arc<Hold>, last_sent: Instant) -> Option<Appointment> {
        let Some(due) = hold.next_check(last_sent) else {
            self.ring_if_lost(hold);
            return None;
        };
        Some(self.schedule(due, Task::Check(Arc::clone(hold))))
    }

    pub fn release_at(&self, due: Instant, claim: &Arc<Claim>, until: Instant) -> Appointment {
        let claim = Arc::clone(claim);
        self.schedule(due, Task::Release { claim, until })
    }

    fn schedule(&self, due: Instant, task: Task) -> Appointment {
        let mut agenda = self.agenda.lock();
        agenda.serial += 1;
        let appointment = Appointment(due, agenda.serial);
        agenda.checks.insert(appointment, task);
        if agenda.alarm.is_none_or(|alarm| due < alarm) {
            agenda.alarm = Some(due);
            self.changed.notify_one();
        }
        appointment
    }

    /// Sets what is called the moment a hold is lost. Once this returns, the last bell is silent.
    pub fn set_bell(&self, bell: Option<Bell>) {
        *self.bell.lock() = bell;
    }

    /// Rings once more, by `time`. Only the earliest request is kept.
    pub fn ring_at(&self, time: Instant) {
        let mut agenda = self.agenda.lock();
        if agenda.next_ring.is_none_or(|next| time < next) {
            agenda.next_ring = Some(time);
            self.changed.notify_one();
        }
    }

    /// For a hold this only frees memory early: a check of a hold that has ended does nothing.
    pub fn cancel(&self, appointment: Appointment) {
        self.agenda.lock().checks.remove(&appointment);
    }

    pub fn send(&self, claim: Arc<Claim>, errand: Errand) {
        self.agenda.lock().add_errand(claim, errand);
        self.changed.notify_one();
    }

    pub fn finish_releases(&self, limit: Duration) {
        let unfinished = |agenda: &mut Agenda| agenda.unfinished_releases > 0;
        self.releases_done
            .wait_while_for(&mut self.agenda.lock(), unfinished, limit);
    }

    /// Ends the thread, once it has finished its releases.
    pub fn retire(&self) {
        self.agenda.lock().is_retired = true;
        self.changed.notify_one();
    }

    fn is_done(&self) -> bool {
        let agenda = self.agenda.lock();
        let is_release = |task: &Task| matches!(task, Task::Release { .. });
        agenda.is_retired
            && agenda.unfinished_releases == 0
            && !agenda.checks.values().any(is_release)
    }

    async fn run(&self) {
        let pool = Pool::default();
        let mut jobs = FuturesUnordered::new();
        loop {
            let alarm = self.start_due_jobs(&pool, &mut jobs);
            if self.is_done() {
                return;
            }
            let work = async {
                while jobs.next().await.is_some() {}
                std::future::pending().await
            };
            tokio::select! {
                () = self.changed.notified() => {}
                () = sleep_until(alarm) => {}
                () = work => {}
            }
        }
    }

    fn start_due_jobs<'a>(
        &'a self,
        pool: &'a Pool,
        jobs: &mut FuturesUnordered<LocalBoxFuture<'a, ()>>,
    ) -> Instant {
        let now = Instant::now();
        let mut agenda = self.agenda.lock();
        while let Some(check) = agenda.checks.first_entry().filter(|it| it.key().0 <= now) {
            match check.remove() {
                Task::Check(hold) => jobs.push(self.check(pool, hold).boxed_local()),
                Task::Release { claim, until } => {
                    agenda.add_errand(claim, Errand::Release { until })
                }
            }
        }
        for (claim, errand) in agenda.errands.drain(..) {
            jobs.push(match errand {
                Errand::Release { until } => self.finish_release(pool, claim, until).boxed_local(),
                Errand::Probe(breaker) => {
                    async move { breaker.probe(&*pool.get(&claim.name.dsn), &claim).await }
                        .boxed_local()
                }
            });
        }
        let next_check = agenda.checks.first_key_value().map(|(it, _)| it.0);
        agenda.alarm = agenda.alarm.filter(|alarm| *alarm > now).or(next_check);
        if agenda.next_ring.take_if(|time| *time <= now).is_some() {
            self.ring();
        }
        let times = agenda.alarm.into_iter().chain(agenda.next_ring);
        times.min().unwrap_or(now + IDLE)
    }

    fn ring(&self) {
        self.bell.lock().as_ref().inspect(|bell| bell());
    }

    fn ring_if_lost(&self, hold: &Hold) {
        if let Some(loss) = hold.loss_in_use() {
            self.report_loss(hold, &loss);
            self.ring();
        }
    }

    pub fn report_loss(&self, hold: &Hold, loss: &Loss) {
        if let Some(event) = hold.loss_event(loss) {
            self.journal.record(event);
        }
    }

    async fn check(&self, pool: &Pool, hold: Arc<Hold>) {
        let store = pool.get(&hold.claim.name.dsn);
        while let Ok(valid_until) = hold.valid_until() {
            let budget = Budget::background(&hold.claim, valid_until);
            match hold.renew(&*store, hold.renewal(), budget).await {
                Ok(sent) if self.watch(&hold, sent).is_some() => return self.note_renewal(&hold),
                Ok(_) => break,
                Err(error) => self
                    .journal
                    .record(Event::new(Kind::StoreError, &hold.claim).because(error)),
            }
            // Even a refusal may be lifted while the lease lasts.
            let pause = (hold.claim.lease / 30).min(Duration::from_secs(1));
            sleep(pause.min(valid_until.saturating_duration_since(Instant::now()))).await;
        }
        self.ring_if_lost(&hold);
        if let Some(overdue_at) = hold.overdue_at() {
            sleep_until(overdue_at).await;
            let until = Instant::now() + hold.claim.lease;
            self.send(Arc::clone(&hold.claim), Errand::Release { until });
        }
    }

    fn note_renewal(&self, hold: &Hold) {
        metrics::count_renewal();
        if let Some(event) = hold.age_event() {
            self.journal.record(event);
            self.ring();
        }
    }

    async fn finish_release(&self, pool: &Pool, claim: Arc<Claim>, until: Instant) {
        let store = pool.get(&claim.name.dsn);
        let budget = Budget::background(&claim, until);
        // If this fails, the lease runs out.
        let _ = persist(&*store, &claim, budget, || (), || store.release(&claim)).await;
        self.agenda.lock().unfinished_releases -= 1;
        self.releases_done.notify_all();
        self.changed.notify_one();
    }
}
