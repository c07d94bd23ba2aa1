//! Counts the instructions of a Q-learning step, in QEMU with `-icount` and semihosting. Each line
//! of output is a number type, a way to call, the mean and the most.
#![no_std]
#![no_main]

use core::{arch::asm, hint::black_box, panic::PanicInfo};

use agent_core::{
    Error, Fraction, Mask,
    table::{Next, Number, Q8_8, Q16_16, QLearner},
};
use cortex_m::peripheral::{SYST, syst::SystClkSource};
use cortex_m_semihosting::{debug, hprintln};

const STATES: usize = 256;
const ACTIONS: usize = 4;
const STEPS: u32 = 100_000;
const TENTH: Fraction = Fraction::new(0.1).unwrap();
const DISCOUNT: Fraction = Fraction::new(0.99).unwrap();
const TIMER_MASK: u32 = (1 << 24) - 1;

/// Takes a reward and the state that came with it, and returns the next action.
type Step<Agent, Reward> = fn(&mut Agent, Reward, usize) -> Option<usize>;

/// The ticks around one call. Every step shares this code, so its own cost is constant.
#[inline(never)]
fn ticks<Agent, Reward>(step: Step<Agent, Reward>, agent: &mut Agent, reward: Reward, state: usize) -> u32 {
    let start = SYST::get_current();
    let action = step(agent, reward, state);
    let ticks = start.wrapping_sub(SYST::get_current()) & TIMER_MASK;
    assert!(action.is_some());
    ticks
}

/// The instructions of a call that does nothing but return an action, and of `step`, differ by
/// what this prints. States are uniform, and so are rewards, from -1 to 1.
fn count<Agent, Reward: Number>(name: [&str; 2], agent: &mut Agent, step: Step<Agent, Reward>) {
    let mut time = |step, reward, state| ticks(black_box(step), agent, Reward::from_f64(reward), state);
    let spin: Step<Agent, Reward> = |_, _, turns| {
        // SAFETY: the loop changes only its own register and the flags.
        unsafe { asm!("2: subs {0}, #1", "bne 2b", inout(reg) turns => _, options(nostack)) };
        Some(0)
    };
    let per_instruction = f64::from(time(spin, 0.0, 100_001) - time(spin, 0.0, 1)) / 200_000.0;
    let mut instructions =
        |step, reward, state| (f64::from(time(step, reward, state)) / per_instruction + 0.5) as u32;
    let empty = instructions(|_, _, _| Some(0), 0.0, 0);
    let (mut world, mut total, mut most) = (1_u32, 0, 0);
    for _ in 0..STEPS {
        world = world.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let reward = f64::from((world >> 8) as i16) / 32_768.0;
        let cost = instructions(step, reward, (world >> 24) as usize % STATES) - empty;
        (total, most) = (total + cost, most.max(cost));
    }
    hprintln!("{} {} {}.{} {}", name[0], name[1], total / STEPS, 10 * total / STEPS % 10, most);
}

/// Learns an empty table in each way.
fn measure<N: Number>(number: &str) -> Result<(), Error> {
    for way in ["step", "learn+explore"] {
        let mut values = [[N::zeroed(); ACTIONS]; STATES];
        let mut learner = QLearner::new(&mut values, DISCOUNT, TENTH, TENTH);
        learner.explore(0, Mask::ALL)?;
        let step: Step<QLearner<'_, N>, N::Wide> = match way {
            "step" => |learner, reward, state| learner.step(reward, state, Mask::ALL).ok(),
            _ => |learner, reward, state| {
                learner.learn(reward, Next::Continues(state, Mask::ALL)).ok()?;
                // As after a sleep, the second call knows nothing of the first.
                black_box(learner).explore(state, Mask::ALL).ok()
            },
        };
        count([number, way], &mut learner, step);
    }
    Ok(())
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut timer = cortex_m::Peripherals::take().unwrap().SYST;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(TIMER_MASK);
    timer.enable_counter();
    let measured = measure::<Q16_16>("q16.16").and(measure::<Q8_8>("q8.8")).and(measure::<f32>("f32"));
    exit(measured.map_err(drop))
}

#[panic_handler]
fn fail(_: &PanicInfo<'_>) -> ! {
    exit(Err(()))
}

fn exit(status: debug::ExitStatus) -> ! {
    loop {
        debug::exit(status);
    }
}
