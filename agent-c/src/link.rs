//! A device's end of the update link.

use agent_core::link::MAX_REPLY_BYTES;

use crate::{
    buffers::{Room, check, items_mut, place},
    device::{device_of, fieldq_device},
    status::*,
};

/// The longest frame of the link, either way. With `--packet-bytes`, none is longer than that.
pub const FIELDQ_FRAME_BYTES: usize = 192;
const _: () = assert!(FIELDQ_FRAME_BYTES == MAX_REPLY_BYTES);

/// Gathers a stream's bytes into frames. It starts as all zeros.
#[repr(C)]
pub struct fieldq_stream {
    length: usize,
    frame: [u8; FIELDQ_FRAME_BYTES],
}

/// Answers `frame`, if there is one, after so many `zeros`.
unsafe fn answer(
    device: *mut fieldq_device,
    frame: impl FnOnce() -> Option<&'static mut [u8]>,
    zeros: usize,
    (reply, room): (*mut u8, usize),
    reply_bytes: *mut usize,
) -> Result<()> {
    // SAFETY: the caller keeps the header's rules.
    let (device, room, reply_bytes) =
        unsafe { (device_of(device)?, Room::new(reply, room)?, place(reply_bytes)?) };
    room.require(FIELDQ_FRAME_BYTES)?;
    reply_bytes.write(0);
    if let Some(frame) = frame()
        && let reply @ [_, ..] = device.serve(frame, &mut [0; FIELDQ_FRAME_BYTES])
    {
        room.fill(core::iter::repeat_n(0, zeros).chain(reply.iter().copied()));
        reply_bytes.write(zeros + reply.len());
    }
    Ok(())
}

/// Answers one packet from `fieldq flash`, `pull`, `status`, `confirm` or `rollback`, and overwrites it.
/// `reply` has `room` for `FIELDQ_FRAME_BYTES`. Send its first `reply_bytes`, which are none after a damaged packet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_serve(
    device: *mut fieldq_device,
    packet: *mut u8,
    packet_bytes: usize,
    reply: *mut u8,
    room: usize,
    reply_bytes: *mut usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        let packet = items_mut(packet, packet_bytes)?;
        answer(device, || Some(packet), 0, (reply, room), reply_bytes)
    })
}

/// The same for one `byte` from a serial port. Most bytes get no reply. Your own text may share the port.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fieldq_device_feed(
    device: *mut fieldq_device,
    stream: *mut fieldq_stream,
    byte: u8,
    reply: *mut u8,
    room: usize,
    reply_bytes: *mut usize,
) -> fieldq_status {
    // SAFETY: the caller keeps the header's rules.
    status_of(|| unsafe {
        check(stream)?;
        let gather = || {
            let fieldq_stream { length, frame } = &mut *stream;
            if byte == 0 {
                return frame.get_mut(..core::mem::take(length));
            }
            // What is too long is no frame, and is passed over up to its end.
            frame.get_mut(*length).into_iter().for_each(|place| *place = byte);
            *length = length.saturating_add(1);
            None
        };
        // A zero before the reply ends whatever text came before it.
        answer(device, gather, 1, (reply, room), reply_bytes)
    })
}
