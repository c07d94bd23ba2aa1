//! A proof at link time that loading, acting and learning cannot panic. The panic handler calls
//! a function that does not exist, so this links only if the optimizer removes every path to it.
//! It is built and never run.
#![no_std]
#![no_main]

use core::{hint::black_box, panic::PanicInfo};

use agent_core::{Agent, Error, Mask, Policy, table::Next};

fn use_everything(slot: &[u8], ram: &mut [u8], observation: &[f32], mask: Mask<'_>) -> Result<(), Error> {
    let policy = Policy::load(slot)?;
    policy.require_fingerprint(black_box(0))?;
    let mut agent = Agent::new(&policy, ram)?;
    let action = agent.act(observation, mask)?;
    black_box(policy.action_name(action));
    agent.start_episode();
    policy.action_values(&agent.decide(observation, mask)?).for_each(|value| _ = black_box(value));
    agent.q_values(observation)?.real().for_each(|value| _ = black_box(value));
    let table = agent.table()?;
    table.seed(black_box(0));
    black_box(table.explore(observation, mask)?);
    table.learn(black_box(0.0), black_box(Next::Terminated))?;
    black_box((table.values(), table.saturations()));
    Ok(())
}

#[cortex_m_rt::entry]
fn main() -> ! {
    loop {
        _ = black_box(use_everything(
            black_box(&[]),
            black_box(&mut []),
            black_box(&[]),
            black_box(Mask::ALL),
        ));
    }
}

#[panic_handler]
fn refuse_to_link(_: &PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn something_in_agent_core_can_panic() -> !;
    }
    something_in_agent_core_can_panic()
}
