//! What a call returns.

use core::ffi::{CStr, c_char};

use agent_core::Error;

/// `FIELDQ_OK`, which is 0, or what went wrong. `fieldq_status_text` has it in words.
pub type fieldq_status = i32;

/// The values of a status, which keep their numbers in every release.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum fieldq_statuses {
    FIELDQ_OK = 0,
    FIELDQ_NULL_POINTER = 1,
    FIELDQ_MISALIGNED = 2,
    FIELDQ_SHORT_BUFFER = 3,
    FIELDQ_BAD_ARGUMENT = 4,
    FIELDQ_NOT_STARTED = 5,
    FIELDQ_NOT_A_POLICY = 6,
    FIELDQ_DAMAGED = 7,
    FIELDQ_UNKNOWN_VERSION = 8,
    FIELDQ_WRONG_FINGERPRINT = 9,
    FIELDQ_RAM_TOO_SMALL = 10,
    FIELDQ_WRONG_ANSWER = 11,
    FIELDQ_NEEDS_AGENT = 12,
    FIELDQ_INPUT_COUNT = 13,
    FIELDQ_NOT_A_NUMBER = 14,
    FIELDQ_UNKNOWN_CHOICE = 15,
    FIELDQ_MASK_LENGTH = 16,
    FIELDQ_ALL_MASKED = 17,
    FIELDQ_CONTINUOUS_ACTIONS = 18,
    FIELDQ_FROZEN = 19,
    FIELDQ_REWARD_NOT_FINITE = 20,
    FIELDQ_NO_PENDING_ACTION = 21,
    FIELDQ_NO_POLICY = 22,
    FIELDQ_BAD_GEOMETRY = 23,
    FIELDQ_FLASH_FAILED = 24,
    FIELDQ_WORN_OUT = 25,
    FIELDQ_FLASH_TOO_SMALL = 26,
    FIELDQ_TOO_SOON = 27,
    FIELDQ_ON_TRIAL = 28,
    FIELDQ_ROLLED_BACK = 29,
    FIELDQ_NO_FALLBACK = 30,
    FIELDQ_UNSIGNED = 31,
    FIELDQ_WRONG_SIGNATURE = 32,
    FIELDQ_OLD_SEQUENCE = 33,
    FIELDQ_REFUSED = 34,
}

pub use fieldq_statuses::*;

pub type Result<T> = core::result::Result<T, fieldq_statuses>;

static TEXTS: [&CStr; FIELDQ_REFUSED as usize + 1] = [
    c"success",
    c"a pointer is null",
    c"a pointer is not aligned for its type, or a policy or its RAM to 4 bytes",
    c"a buffer for a result is too short",
    c"an outcome is none of the three, a key has not 32 bytes, or a name is not up to 20 bytes of UTF-8",
    c"the handle was not started, or has been moved or copied since",
    c"the bytes do not start as a policy file does",
    c"the policy or the flash is cut short, fails its CRC, or breaks the format",
    c"the policy has a format version that this library does not read",
    c"the policy was made for other inputs or actions",
    c"the policy needs more RAM than it was given",
    c"the policy failed its known-answer test",
    c"the policy is a table, has corrections or sees an image, so it needs a fieldq_agent",
    c"the policy takes another number of inputs",
    c"an input is NaN",
    c"a discrete input is none of its values",
    c"the mask has not one entry for each action",
    c"the mask allows no action",
    c"the actions are continuous, so they have no index, mask or Q-values",
    c"the policy is a network with no corrections, so it cannot learn",
    c"the reward is NaN or infinite",
    c"a reward came with no action waiting for it",
    c"the device has no policy",
    c"the flash has too few pages, or a page size, write size or address that cannot be used",
    c"a flash callback failed",
    c"the flash does not read back what was written; what was saved before is intact",
    c"the policy and its checkpoints need more pages of flash",
    c"the journal is full, and to spare the flash the next snapshot waits; RAM has everything",
    c"a policy is on trial; confirm it or roll it back first",
    c"the new policy did not start, and was rolled back",
    c"there is no earlier policy to go back to",
    c"the device takes only signed policies",
    c"the policy was not signed with the device's key",
    c"the policy has a lower sequence number than one that was confirmed",
    c"the request cannot be carried out now",
];

impl From<Error> for fieldq_statuses {
    #[inline]
    fn from(error: Error) -> Self {
        match error {
            Error::Misaligned => FIELDQ_MISALIGNED,
            Error::WrongMagic => FIELDQ_NOT_A_POLICY,
            Error::Truncated { .. } | Error::Damaged | Error::Malformed(_) => FIELDQ_DAMAGED,
            Error::UnknownVersion { .. } => FIELDQ_UNKNOWN_VERSION,
            Error::WrongFingerprint { .. } => FIELDQ_WRONG_FINGERPRINT,
            Error::RamTooSmall { .. } => FIELDQ_RAM_TOO_SMALL,
            Error::WrongAnswer => FIELDQ_WRONG_ANSWER,
            Error::Learns => FIELDQ_NEEDS_AGENT,
            Error::InputCount { .. } => FIELDQ_INPUT_COUNT,
            Error::NotANumber { .. } => FIELDQ_NOT_A_NUMBER,
            Error::UnknownChoice { .. } | Error::UnknownState => FIELDQ_UNKNOWN_CHOICE,
            Error::MaskLength { .. } => FIELDQ_MASK_LENGTH,
            Error::AllMasked => FIELDQ_ALL_MASKED,
            Error::ContinuousActions => FIELDQ_CONTINUOUS_ACTIONS,
            Error::Frozen => FIELDQ_FROZEN,
            Error::RewardNotFinite => FIELDQ_REWARD_NOT_FINITE,
            Error::NoPendingAction => FIELDQ_NO_PENDING_ACTION,
            Error::NoPolicy => FIELDQ_NO_POLICY,
            Error::BadGeometry => FIELDQ_BAD_GEOMETRY,
            Error::FlashFailed { .. } => FIELDQ_FLASH_FAILED,
            Error::WornOut { .. } => FIELDQ_WORN_OUT,
            Error::FlashTooSmall { .. } => FIELDQ_FLASH_TOO_SMALL,
            Error::TooSoon { .. } => FIELDQ_TOO_SOON,
            Error::OnTrial => FIELDQ_ON_TRIAL,
            Error::RolledBack(_) => FIELDQ_ROLLED_BACK,
            Error::NoFallback => FIELDQ_NO_FALLBACK,
            Error::Unsigned => FIELDQ_UNSIGNED,
            Error::WrongSignature => FIELDQ_WRONG_SIGNATURE,
            Error::OldSequence { .. } => FIELDQ_OLD_SEQUENCE,
            _ => FIELDQ_REFUSED,
        }
    }
}

/// The status of `work`.
#[inline(always)]
pub fn status_of(work: impl FnOnce() -> Result<()>) -> fieldq_status {
    work().err().unwrap_or(FIELDQ_OK) as fieldq_status
}

/// A status in words, never null. A program that does not call this links none of them.
#[unsafe(no_mangle)]
pub extern "C" fn fieldq_status_text(status: fieldq_status) -> *const c_char {
    TEXTS.get(status as usize).map_or(c"this is no status of fieldq", |text| text).as_ptr()
}
