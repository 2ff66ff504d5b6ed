//! The thread that has this process's sessions. It starts on first use, and again after a fork.

use std::io;
use std::rc::Rc;
use std::sync::Arc;

use once_cell::race::OnceBox;
use tokio::runtime::Builder;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio::task::{LocalSet, spawn_local};

use super::config::Config;
use super::locks::Locks;
use crate::process::{self, Generation};
use crate::spin;
use crate::store::{Fault, StoreError, StoreResult};

type Job = (Arc<Config>, Box<dyn FnOnce(Rc<Locks>, Rc<Notify>) + Send>);

/// No mutex leads here, since a fork could inherit it locked.
static FIRST: OnceBox<Agent> = OnceBox::new();

struct Agent {
    jobs: mpsc::UnboundedSender<Job>,
    generation: Generation,
    /// Takes over in a forked child.
    heir: OnceBox<Agent>,
}

/// Once sent, the work runs to its end even if this future is dropped.
pub async fn run<T: Send + 'static, F: Future<Output = StoreResult<T>> + 'static>(
    config: &Arc<Config>,
    work: impl FnOnce(Rc<Locks>) -> F + Send + 'static,
) -> StoreResult<T> {
    let agent = Agent::current().map_err(|cause| {
        StoreError::new(Fault::Unreachable, "starting the ZooKeeper thread", cause)
    })?;
    let (reply, answer) = oneshot::channel();
    let start = move |locks, replied: Rc<Notify>| {
        spawn_local(async move {
            let _ = reply.send(work(locks).await);
            replied.notify_one();
        });
    };
    let _ = agent.jobs.send((Arc::clone(config), Box::new(start)));
    let failed = |_| Err(StoreError::new(Fault::Broken, config, "the client failed"));
    answer.await.unwrap_or_else(failed)
}

impl Agent {
    fn current() -> io::Result<&'static Self> {
        let mut agent = FIRST.get_or_try_init(Self::start)?;
        while agent.generation.is_inherited() {
            agent = agent.heir.get_or_try_init(Self::start)?;
        }
        Ok(agent)
    }

    fn start() -> io::Result<Box<Self>> {
        let (jobs, inbox) = mpsc::unbounded_channel();
        let (report, started) = std::sync::mpsc::channel();
        // Built on its own thread, because the caller's runtime would forbid dropping it.
        process::spawn("distlock-zk", move || {
            match Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    let _ = report.send(Ok(()));
                    LocalSet::new().block_on(&runtime, serve(inbox));
                }
                Err(error) => drop(report.send(Err(error))),
            }
        })?;
        started.recv().map_err(io::Error::other)??;
        Ok(Box::new(Self {
            jobs,
            generation: Generation::current(),
            heir: OnceBox::new(),
        }))
    }
}

async fn serve(mut inbox: mpsc::UnboundedReceiver<Job>) {
    let mut stores: Vec<Rc<Locks>> = Vec::new();
    let replied = Rc::new(Notify::new());
    loop {
        // The release of a short section comes sooner than this thread could sleep and wake.
        let stay_awake = async {
            replied.notified().await;
            spin::keep_awake().await
        };
        let job = tokio::select! {
            biased;
            job = inbox.recv() => job,
            never = stay_awake => never,
        };
        let Some((config, start)) = job else { return };
        let known = stores.iter().find(|locks| *locks.config() == *config);
        let locks = known.cloned().unwrap_or_else(|| {
            stores.retain(|locks| Rc::strong_count(locks) > 1 || locks.is_connected());
            Rc::clone(stores.push_mut(Rc::new(Locks::new(config))))
        });
        start(locks, Rc::clone(&replied));
    }
}
