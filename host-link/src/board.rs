//! The host's end of the link: each request is repeated until its reply comes.

use std::{
    process,
    time::{Duration, Instant},
};

use agent_core::link::{self, MAX_REPLY_BYTES, MAX_REQUEST_BYTES, PACKET_BYTES, PROTOCOL, Reply, Request};
use anyhow::{Context, Result, bail, ensure};

use crate::{Machine, Wire};

/// The wait for a reply starts at the longer of these, and follows the link's speed.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
const LONG_WAIT: Duration = Duration::from_secs(2);

/// Takes the defmt messages that a board sends.
pub type Listener = Box<dyn FnMut(&[u8])>;

/// A board that is listening. A refusal by the board is an [`agent_core::Error`].
pub struct Board {
    wire: Box<dyn Wire>,
    listener: Listener,
    /// How long it may stay silent.
    patience: Duration,
    wait: Duration,
    id: u8,
    is_silent: bool,
    pub(crate) frame_bytes: usize,
    pub(crate) has_restarted: bool,
    pub(crate) machine: Option<Machine>,
}

/// Sends a request, and takes `$value` out of the reply that matches `$reply`.
macro_rules! ask {
    ($board:expr, $request:expr, $reply:pat => $value:expr) => {
        $board.ask(&$request, |reply| if let $reply = reply { Some($value) } else { None })
    };
}
pub(crate) use ask;

impl Board {
    /// Greets the board at the other end of `wire`, whose frames may have so many bytes if they are limited.
    pub fn connect(
        wire: impl Wire + 'static,
        frame_bytes: Option<usize>,
        patience: Duration,
        listener: Listener,
    ) -> Result<Self> {
        let frame_bytes = frame_bytes.unwrap_or(MAX_REQUEST_BYTES.max(MAX_REPLY_BYTES));
        ensure!(frame_bytes >= PACKET_BYTES, "a packet needs at least {PACKET_BYTES} bytes");
        let mut board = Self {
            wire: Box::new(wire),
            listener,
            patience,
            wait: LONG_WAIT / 4,
            // Replies to an earlier program may still be on their way.
            id: process::id() as u8,
            frame_bytes,
            is_silent: false,
            has_restarted: false,
            machine: None,
        };
        let protocol = ask!(board, Request::Hello, Reply::Ready(protocol) => protocol)?;
        ensure!(
            protocol == PROTOCOL,
            "the firmware speaks version {protocol} of the link and this program {PROTOCOL}; use both from one release"
        );
        board.has_restarted = false;
        Ok(board)
    }

    /// Whether a request has gone unanswered.
    pub fn is_silent(&self) -> bool {
        self.is_silent
    }

    /// Passes the board's log on for some time.
    pub fn listen(&mut self, time: Duration) -> Result<()> {
        self.await_reply(None, time, &mut |_| Some(())).map(drop)
    }

    pub(crate) fn ask<T>(
        &mut self,
        request: &Request<'_>,
        mut take: impl FnMut(Reply<'_>) -> Option<T>,
    ) -> Result<T> {
        self.id = self.id % u8::MAX + 1;
        let mut buffer = [0; MAX_REQUEST_BYTES];
        let frame = link::encode(&(self.id, request), &mut buffer)?;
        ensure!(
            frame.len() <= self.frame_bytes,
            "the request takes {} bytes, which is more than a packet",
            frame.len()
        );
        let (started, mut waited) = (Instant::now(), Duration::ZERO);
        while waited < self.patience {
            self.wire.send(frame)?;
            if let Some(answer) = self.await_reply(Some(self.id), self.wait, &mut take)? {
                // After a repeat, nobody knows which request the time is that of.
                if waited.is_zero() {
                    self.wait = (self.wait / 2).max(4 * started.elapsed()).max(SHORTEST_WAIT);
                }
                return Ok(answer);
            }
            waited += self.wait;
            self.wait = (2 * self.wait).min(LONG_WAIT).max(self.wait);
        }
        self.is_silent = true;
        bail!("the board has not answered for {} seconds", self.patience.as_secs())
    }

    fn await_reply<T>(
        &mut self,
        id: Option<u8>,
        time: Duration,
        take: &mut impl FnMut(Reply<'_>) -> Option<T>,
    ) -> Result<Option<T>> {
        let started = Instant::now();
        while let Some(mut frame) = self.wire.receive(time.saturating_sub(started.elapsed()))? {
            match link::decode(&mut frame) {
                Ok((_, Reply::Log(messages))) => (self.listener)(messages),
                Ok((0_u8, _)) => self.has_restarted = true,
                Ok((own, Reply::Refused(error))) if Some(own) == id => return Err(error.into()),
                Ok((own, reply)) if Some(own) == id => {
                    return take(reply).context("the board answered another question").map(Some);
                }
                _ => (),
            }
        }
        Ok(None)
    }
}
