//! The subscription on which a thread hears that a key has been handed to it.

use std::collections::VecDeque;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use redis::Value;
use tokio::time::Instant;
use uuid::Uuid;

use super::keys;
use super::link::{Link, Server};

const RETRY_BROKEN: Duration = Duration::from_secs(1);
const RETRY_DENIED: Duration = Duration::from_secs(60);
/// Waits nest only through signal handlers, so few wake-ups are ever for another claim.
const MOST_UNCLAIMED: usize = 8;

/// A hand-off; or, with both at zero, only a reason to ask again.
#[derive(Default)]
pub struct News {
    pub fence: u64,
    pub stamp: u64,
}

pub struct Listener {
    channel: String,
    link: Option<Link>,
    subscribed: bool,
    retry_at: Instant,
    unclaimed: VecDeque<(String, News)>,
}

impl Listener {
    pub fn new(server: Server, prefix: &str) -> Self {
        let channel = keys::channel(prefix, &Uuid::new_v4().simple().to_string());
        let mut link = Link::new(server);
        // Whoever releases is likely to have this user's rights, so both commands are tried.
        link.enqueue(redis::cmd("PUBLISH").arg(&channel).arg(""));
        link.enqueue(redis::cmd("SUBSCRIBE").arg(&channel));
        Self {
            channel,
            link: Some(link),
            subscribed: false,
            retry_at: Instant::now() + RETRY_BROKEN,
            unclaimed: VecDeque::new(),
        }
    }

    /// The channel, once the server would count it as heard.
    pub fn channel(&self) -> Option<&str> {
        self.subscribed.then_some(&self.channel)
    }

    pub fn should_be_replaced(&self) -> bool {
        self.link.is_none() && Instant::now() >= self.retry_at
    }

    pub fn close(&mut self) {
        self.link = None;
        self.subscribed = false;
    }

    /// None without a subscription. Its start and end are news too: the queue must learn of them.
    pub fn poll_woken(&mut self, context: &mut Context<'_>, token: &str) -> Poll<Option<News>> {
        loop {
            if let Some(index) = self.unclaimed.iter().position(|it| it.0 == token) {
                return Poll::Ready(self.unclaimed.remove(index).map(|it| it.1));
            }
            let Some(link) = &mut self.link else {
                return Poll::Ready(None);
            };
            match ready!(link.poll_value(context)) {
                Ok(Value::Int(_)) if !self.subscribed => {}
                Ok(Value::Array(mut message)) => match message.pop() {
                    Some(Value::BulkString(text)) => {
                        self.unclaimed.extend(read_message(&text));
                        if self.unclaimed.len() > MOST_UNCLAIMED {
                            self.unclaimed.pop_front();
                        }
                    }
                    _ if !self.subscribed => {
                        self.subscribed = true;
                        return Poll::Ready(Some(News::default()));
                    }
                    _ => break,
                },
                Ok(Value::ServerError(error)) if matches!(error.code(), "NOPERM" | "NOAUTH") => {
                    self.retry_at = Instant::now() + RETRY_DENIED;
                    break;
                }
                _ => break,
            }
        }
        let was_subscribed = self.subscribed;
        self.close();
        Poll::Ready(was_subscribed.then(News::default))
    }
}

/// "FENCE STAMP TOKEN".
fn read_message(text: &[u8]) -> Option<(String, News)> {
    let mut words = str::from_utf8(text).ok()?.splitn(3, ' ');
    let (fence, stamp) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    Some((words.next()?.into(), News { fence, stamp }))
}
