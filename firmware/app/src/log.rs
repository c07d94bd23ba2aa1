//! The defmt logger. Messages wait in RAM until the main loop sends them as a link frame, so
//! logging never blocks and never breaks into another frame.

use core::{cell::RefCell, mem};

use agent_core::link::CHUNK_BYTES;
use critical_section::Mutex;

type Bytes = heapless::Vec<u8, CHUNK_BYTES>;

struct Queue {
    encoder: defmt::Encoder,
    bytes: Bytes,
}

static QUEUE: Mutex<RefCell<Queue>> =
    Mutex::new(RefCell::new(Queue { encoder: defmt::Encoder::new(), bytes: Bytes::new() }));

fn with_queue(work: impl FnOnce(&mut Queue)) {
    critical_section::with(|section| {
        if let Ok(mut queue) = QUEUE.borrow(section).try_borrow_mut() {
            work(&mut queue);
        }
    });
}

/// What does not fit is dropped, and the host's decoder discards the unfinished message.
fn append(queue: &mut Bytes) -> impl FnMut(&[u8]) {
    |bytes| bytes.iter().for_each(|&byte| _ = queue.push(byte))
}

/// Hands the waiting messages, if any, to `send`.
pub fn drain(send: impl FnOnce(&[u8])) {
    let mut messages = Bytes::new();
    with_queue(|queue| mem::swap(&mut messages, &mut queue.bytes));
    if !messages.is_empty() {
        send(&messages);
    }
}

#[defmt::global_logger]
struct Logger;

// SAFETY: the firmware runs no interrupt handler, so nothing logs in the middle of a message.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        with_queue(|queue| queue.encoder.start_frame(append(&mut queue.bytes)));
    }

    unsafe fn write(bytes: &[u8]) {
        with_queue(|queue| queue.encoder.write(bytes, append(&mut queue.bytes)));
    }

    unsafe fn release() {
        with_queue(|queue| queue.encoder.end_frame(append(&mut queue.bytes)));
    }

    unsafe fn flush() {}
}
