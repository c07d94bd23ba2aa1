//! A signed policy is its file, then [`MAGIC`], then the Ed25519 signature of that file.

use ed25519_compact::{PublicKey, Signature, VerifyingState};

use crate::Error;

/// What a signature starts with.
pub const MAGIC: [u8; 4] = *b"FQS\x1a";

/// An Ed25519 public key. Firmware that never makes one links no cryptography.
///
/// ```
/// use agent_core::{Config, Error, signature::Key};
///
/// const KEY: Key = Key::new([7; 32]);
/// let config = Config { key: Some(KEY), ..Config::new("heater", 1) };
/// assert_eq!(KEY.check(b"a policy", &[]), Err(Error::Unsigned));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Key {
    bytes: [u8; 32],
    verify: fn(&[u8; 32], &[u8], &[u8; 64]) -> bool,
}

impl Key {
    /// `fieldq keygen` prints these bytes.
    pub const fn new(bytes: [u8; 32]) -> Self {
        Self { bytes, verify }
    }

    /// Refuses a policy's `file` unless what `follows` it is this key's signature.
    pub fn check(&self, file: &[u8], follows: &[u8]) -> Result<(), Error> {
        let signature = follows.strip_prefix(&MAGIC).and_then(<[u8]>::first_chunk).ok_or(Error::Unsigned)?;
        if (self.verify)(&self.bytes, file, signature) { Ok(()) } else { Err(Error::WrongSignature) }
    }
}

/// In two steps, whose stacks do not add up.
fn verify(key: &[u8; 32], file: &[u8], signature: &[u8; 64]) -> bool {
    #[inline(never)]
    fn start(key: &[u8; 32], signature: &[u8; 64]) -> Option<VerifyingState> {
        PublicKey::new(*key).verify_incremental(&Signature::new(*signature)).ok()
    }
    #[inline(never)]
    fn finish(state: &mut VerifyingState, file: &[u8]) -> bool {
        state.absorb(file);
        state.verify().is_ok()
    }
    start(key, signature).as_mut().is_some_and(|state| finish(state, file))
}
