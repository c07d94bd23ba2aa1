//! Moves link frames over a board's serial port.

use agent_core::{
    Error,
    link::{self, MAX_REPLY_BYTES, Reply, Request},
};

use crate::Board;

/// Waits for the next frame. One that outgrows `frame` is read to its end and refused.
pub fn receive<'f>(board: &mut impl Board, frame: &'f mut [u8]) -> Result<Request<'f>, Error> {
    let mut length: usize = 0;
    loop {
        match board.read() {
            0 if length == 0 => {}
            0 => return link::decode(frame.get_mut(..length).ok_or(Error::FrameTooLong)?),
            byte => {
                if let Some(place) = frame.get_mut(length) {
                    *place = byte;
                }
                length = length.saturating_add(1);
            }
        }
    }
}

/// Sends one reply. The protocol's limits make every reply fit.
#[inline(never)]
pub fn send(board: &mut impl Board, reply: &Reply<'_>) {
    for &mut byte in link::encode(reply, &mut [0; MAX_REPLY_BYTES]).unwrap_or_default() {
        board.write(byte);
    }
}
