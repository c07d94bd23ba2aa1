//! Link frames.

use agent_core::{
    Action, Error,
    limits::{MAX_ACTIONS, MAX_CONTROLS, MAX_INPUTS},
    link::{CHUNK_BYTES, CHUNK_VALUES, MAX_REPLY_BYTES, MAX_REQUEST_BYTES, Reply, Request, decode, encode},
};

#[test]
fn the_largest_messages_fit_their_buffers() {
    let request =
        Request::Act { observation: &[1; 4 * MAX_INPUTS], mask: &[1; MAX_ACTIONS], starts_episode: true };
    assert_eq!(decode(encode(&request, &mut [0; MAX_REQUEST_BYTES]).unwrap()), Ok(request));
    for reply in [
        Reply::Log(&[1; CHUNK_BYTES]),
        Reply::QValues([i64::MIN; CHUNK_VALUES].into()),
        Reply::Action(Action::Controls([0.1; MAX_CONTROLS].into())),
    ] {
        assert_eq!(decode(encode(&reply, &mut [0; MAX_REPLY_BYTES]).unwrap()), Ok(reply.clone()));
    }
}

#[test]
fn a_frame_has_one_zero_and_shows_any_flipped_bit() {
    let frame = encode(
        &Request::Act { observation: &[0, 0, 128, 63], mask: &[0, 1], starts_episode: false },
        &mut [0; 32],
    )
    .unwrap()
    .to_vec();
    assert_eq!(frame.iter().position(|&byte| byte == 0), Some(frame.len() - 1));
    for bit in 0..8 * (frame.len() - 1) {
        let mut damaged = frame.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(decode::<Request<'_>>(&mut damaged), Err(Error::BadFrame));
    }
}

#[test]
fn a_buffer_that_is_short_by_any_amount_is_an_error() {
    for length in 0..40 {
        let result = encode(&Reply::Log(&[7; 40][..length]), &mut [0; 24]).map(|frame| frame.len());
        assert_eq!(result, if length <= 16 { Ok(length + 8) } else { Err(Error::FrameTooLong) });
    }
}
