//! gRPC calls over one HTTP/2 connection.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::client::{Connection, ResponseFuture, SendRequest};
use h2::{Ping, RecvStream, SendStream};
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderMap, HeaderValue, Request, Uri};
use parking_lot::Mutex;
use percent_encoding::percent_decode;
use prost::Message;

use crate::store::net::Socket;
use crate::text;

/// A flag for compression, and the length.
const FRAME_HEAD: usize = 5;
const LONGEST_MESSAGE: usize = 4 << 20;

pub enum Failure {
    Transport(String),
    Status { code: u32, message: String },
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Transport(error.to_string())
    }
}

/// Does the connection's reading and writing.
struct Pump {
    connection: Option<Connection<Socket>>,
    task: Waker,
}

impl Pump {
    fn turn(&mut self) -> Poll<()> {
        let mut context = Context::from_waker(&self.task);
        let connection = self.connection.as_mut();
        if connection.is_some_and(|it| Pin::new(it).poll(&mut context).is_pending()) {
            return Poll::Pending;
        }
        self.close();
        Poll::Ready(())
    }

    fn close(&mut self) {
        if self.connection.take().is_some() {
            self.task.wake_by_ref();
        }
    }
}

pub struct Channel {
    requests: SendRequest<Bytes>,
    pump: Arc<Mutex<Pump>>,
    scheme: Scheme,
    authority: Authority,
}

impl Channel {
    /// Returns once the server has answered, since a frozen one still accepts connections.
    pub async fn open(socket: Socket, scheme: Scheme, authority: &str) -> Result<Self, Failure> {
        let (requests, mut connection) = h2::client::handshake(socket).await?;
        let pings = connection.ping_pong();
        let pump = Arc::new(Mutex::new(Pump {
            connection: Some(connection),
            task: Waker::noop().clone(),
        }));
        let channel = Self {
            requests,
            pump: Arc::clone(&pump),
            scheme,
            authority: authority.parse()?,
        };
        let mut pings = pings.ok_or_else(|| Failure::Transport("it cannot be pinged".into()))?;
        // Polled here at first, as only the connection itself tells why a handshake failed.
        let ended = poll_fn(|context| match &mut pump.lock().connection {
            Some(connection) => Pin::new(connection).poll(context),
            None => Poll::Ready(Ok(())),
        });
        tokio::select! {
            biased;
            ended = ended => {
                ended?;
                return Err(Failure::Transport("it closed the connection".into()));
            }
            pong = pings.ping(Ping::opaque()) => pong?,
        };
        tokio::spawn(poll_fn(move |context| {
            let mut pump = pump.lock();
            pump.task.clone_from(context.waker());
            pump.turn()
        }));
        Ok(channel)
    }

    pub fn is_closed(&self) -> bool {
        self.pump.lock().connection.is_none()
    }

    /// Writes what is queued now. PHP's runtime may not run again for a long time.
    pub fn flush(&self) {
        let _ = self.pump.lock().turn();
    }

    /// Queues a call. One that `stays_open` goes on until it is dropped.
    pub fn start(
        &self,
        method: &'static str,
        token: Option<HeaderValue>,
        message: &impl Message,
        stays_open: bool,
    ) -> Result<Call, Failure> {
        let uri = Uri::builder()
            .scheme(self.scheme.clone())
            .authority(self.authority.clone())
            .path_and_query(PathAndQuery::from_static(method));
        let mut request = Request::post(uri.build()?)
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            // A member that is cut off from the others then refuses instead of waiting.
            .header("hasleader", "true")
            .body(())?;
        if let Some(token) = token {
            request.headers_mut().insert("token", token);
        }
        let length = message.encoded_len();
        let mut frame = BytesMut::with_capacity(FRAME_HEAD + length);
        frame.put_u8(0);
        frame.put_u32(length as u32);
        message.encode(&mut frame)?;
        let (head, mut sender) = self.requests.clone().send_request(request, false)?;
        sender.send_data(frame.freeze(), !stays_open)?;
        Ok(Call {
            head,
            _sender: sender,
        })
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.pump.lock().close();
    }
}

pub struct Call {
    head: ResponseFuture,
    _sender: SendStream<Bytes>,
}

impl Call {
    pub async fn replies(self) -> Result<Replies, Failure> {
        let (head, body) = self.head.await?.into_parts();
        check_status(&head.headers)?;
        if !head.status.is_success() {
            let cause = format!("it answered with HTTP status {}", head.status);
            return Err(Failure::Transport(cause));
        }
        Ok(Replies {
            body,
            unread: BytesMut::new(),
            _sender: self._sender,
        })
    }

    pub async fn only_reply<R: Message + Default>(self) -> Result<R, Failure> {
        let mut replies = self.replies().await?;
        let reply = replies.next().await?;
        // Leaving before the end would cost a frame that cancels the call.
        replies.next::<()>().await?;
        reply.ok_or_else(|| Failure::Transport("its answer is empty".into()))
    }
}

pub struct Replies {
    body: RecvStream,
    unread: BytesMut,
    _sender: SendStream<Bytes>,
}

impl Replies {
    pub async fn next<R: Message + Default>(&mut self) -> Result<Option<R>, Failure> {
        loop {
            if let Some(mut head) = self.unread.get(1..FRAME_HEAD) {
                let length = head.get_u32() as usize;
                if length > LONGEST_MESSAGE {
                    return Err(Failure::Transport("its answer is too long".into()));
                }
                if self.unread.len() >= FRAME_HEAD + length {
                    self.unread.advance(FRAME_HEAD);
                    return Ok(Some(R::decode(self.unread.split_to(length))?));
                }
            }
            let Some(bytes) = self.body.data().await.transpose()? else {
                check_status(&self.body.trailers().await?.unwrap_or_default())?;
                return Ok(None);
            };
            self.body.flow_control().release_capacity(bytes.len())?;
            self.unread.put(bytes);
        }
    }
}

fn check_status(headers: &HeaderMap) -> Result<(), Failure> {
    let Some(code) = headers.get("grpc-status").filter(|code| *code != "0") else {
        return Ok(());
    };
    let message = headers.get("grpc-message").map(HeaderValue::as_bytes);
    let message: Vec<_> = percent_decode(message.unwrap_or_default()).collect();
    Err(Failure::Status {
        code: code.to_str()?.parse()?,
        message: text::printable(&message),
    })
}
