//! The subscription on which a thread hears that a key has been handed to it.

use std::collections::VecDeque;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use redis::Value;
use tokio::time::Instant;
use uuid::Uuid;

use super::keys;
use super::link::{Link, Server};
use crate::store::Wake;

const RETRY_BROKEN: Duration = Duration::from_secs(1);
const RETRY_DENIED: Duration = Duration::from_secs(60);
/// Waits nest only through signal handlers, so few wake-ups are ever for another claim.
const MOST_UNCLAIMED: usize = 8;

pub struct Listener {
    channel: String,
    link: Option<Link>,
    subscribed: bool,
    retry_at: Instant,
    /// The tokens that were called.
    unclaimed: VecDeque<Vec<u8>>,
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

    /// The start and the end of the subscription are news too: the queue must learn of them.
    pub fn poll_woken(&mut self, context: &mut Context<'_>, token: &str) -> Poll<Wake> {
        loop {
            if let Some(index) = self.unclaimed.iter().position(|it| it == token.as_bytes()) {
                self.unclaimed.remove(index);
                return Poll::Ready(Wake::AskAgain);
            }
            let Some(link) = &mut self.link else {
                return Poll::Ready(Wake::Never);
            };
            match ready!(link.poll_value(context)) {
                Ok(Value::Int(_)) if !self.subscribed => {}
                Ok(Value::Array(mut message)) => match message.pop() {
                    Some(Value::BulkString(text)) => {
                        self.unclaimed
                            .extend(Some(text).filter(|it| !it.is_empty()));
                        if self.unclaimed.len() > MOST_UNCLAIMED {
                            self.unclaimed.pop_front();
                        }
                    }
                    _ if !self.subscribed => {
                        self.subscribed = true;
                        return Poll::Ready(Wake::AskAgain);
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
        Poll::Ready(if was_subscribed {
            Wake::AskAgain
        } else {
            Wake::Never
        })
    }
}
