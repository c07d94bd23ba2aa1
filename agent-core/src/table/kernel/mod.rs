//! The usual step of a [`QLearner`], in assembly. Its Rust code is the definition, and takes over
//! for all that is unusual: an error, a mask, a saturation or a tie.

use super::{Number, QLearner};

/// A kernel has changed nothing.
#[cfg(not(q_kernel = "fpu"))]
const DECLINED: isize = -1;
/// A kernel has learned if it was to, and has left the choice between tied actions open.
pub(super) const TIED: isize = -2;

#[cfg(not(q_kernel = "thumb"))]
#[inline(always)]
pub(super) fn run<N: Number, const LEARNS: bool, const EXPLORES: bool>(
    _: &mut QLearner<'_, N>,
    _: u32,
    _: usize,
) -> isize {
    DECLINED
}

/// Takes the bits of a reward. Returns the action, or 0 if it was only to learn, or a code from above.
#[cfg(q_kernel = "thumb")]
#[inline(always)]
pub(super) fn run<N: Number, const LEARNS: bool, const EXPLORES: bool>(
    learner: &mut QLearner<'_, N>,
    reward: u32,
    state: usize,
) -> isize {
    let kernel = match N::TYPE {
        #[cfg(q_kernel = "fpu")]
        super::NumberType::F32 => arm::float::<N, LEARNS, EXPLORES>,
        #[cfg(not(q_kernel = "fpu"))]
        super::NumberType::F32 => return DECLINED,
        _ => arm::fixed::<N, LEARNS, EXPLORES>,
    };
    // SAFETY: the kernel is the one for this type. It checks the state and the pending index
    // against the grid, and touches only the grid's values and the learner's own fields.
    unsafe { kernel(core::ptr::from_mut(learner).cast(), reward, state) }
}

#[cfg(q_kernel = "thumb")]
mod arm {
    use core::{arch::naked_asm, mem::offset_of};

    use super::{Number, QLearner};
    use crate::table::dice::Dice;

    macro_rules! kernel {
        ($name:ident, $file:literal) => {
            #[unsafe(naked)]
            pub unsafe extern "C" fn $name<N: Number, const LEARNS: bool, const EXPLORES: bool>(
                learner: *mut (),
                reward: u32,
                state: usize,
            ) -> isize {
                naked_asm!(
                    include_str!($file),
                    learns = const LEARNS as u8,
                    explores = const EXPLORES as u8,
                    size_log = const size_of::<N>().ilog2(),
                    multiplier = const Dice::MULTIPLIER,
                    pending = const offset_of!(QLearner<'static, N>, pending),
                    dice = const offset_of!(QLearner<'static, N>, dice),
                    epsilon = const offset_of!(QLearner<'static, N>, epsilon),
                    step_size = const offset_of!(QLearner<'static, N>, step_size),
                    discount = const offset_of!(QLearner<'static, N>, td.discount),
                    rounding = const offset_of!(QLearner<'static, N>, td.rounding),
                )
            }
        };
    }

    kernel!(fixed, "fixed.s");
    #[cfg(q_kernel = "fpu")]
    kernel!(float, "float.s");
}
