//! A proof at link time that loading, acting, learning, saving and updating cannot panic. It is built and never run.
#![no_std]
#![no_main]

mod never_panic;

use core::hint::black_box;

use agent_core::{
    Agent, Config, Device, Error, Fixed, Mask, Policy, link::Request, network::NetworkPolicy,
    storage::Memory, table::Next,
};

fn use_everything(slot: &[u8], ram: &mut [u8], observation: &[f32], mask: Mask<'_>) -> Result<(), Error> {
    let mut inference = NetworkPolicy::load(slot)?.start(ram)?;
    black_box(inference.act(black_box::<&[i32]>(&[]), mask)?);
    black_box(inference.decide(black_box::<&[Fixed<15>]>(&[]), mask)?);

    let policy = Policy::load(slot)?;
    policy.require_fingerprint(black_box(0))?;
    let mut agent = Agent::new(&policy, ram)?;
    let action = agent.act(observation, mask)?;
    black_box(policy.action_name(action));
    agent.start_episode();
    policy.action_values(&agent.decide(observation, mask)?).for_each(|value| _ = black_box(value));
    agent.q_values(observation)?.real().for_each(|value| _ = black_box(value));
    agent.seed(black_box(0));
    black_box(agent.explore(observation, mask)?);
    black_box(agent.step(black_box(0.0), observation, mask)?);
    agent.learn(black_box(0.0), black_box(Next::Terminated))?;
    black_box(agent.learned()?);
    if let Agent::Adapting(adapter) = &mut agent {
        black_box(adapter.is_learning());
        adapter.reset();
    }
    Ok(())
}

fn use_device(flash: &mut [u32], ram: &mut [u8], observation: &[f32], mask: Mask<'_>) -> Result<(), Error> {
    let (mut flash, config) = (Memory::new(flash, black_box(0), black_box(0)), black_box(Config::new("", 0)));
    let mut device = Device::start(&mut flash, ram, &config)?;
    device.provide(black_box(&[]))?;
    device.install(black_box(&[]), black_box(0))?;
    device.set_logging(black_box(true));
    black_box(device.decide(observation, mask)?);
    black_box(device.explore(observation, mask)?);
    black_box(device.advance(black_box(0.0), black_box(Next::Terminated))?);
    black_box(device.answer(black_box(Request::Hello), black_box(&mut []))?);
    black_box(device.policy()?);
    device.save(black_box(0))?;
    device.sleep(black_box(0)).map(drop)
}

#[cpu::entry]
fn main() -> ! {
    loop {
        _ = black_box(use_device(
            black_box(&mut []),
            black_box(&mut []),
            black_box(&[]),
            black_box(Mask::ALL),
        ));
        _ = black_box(use_everything(
            black_box(&[]),
            black_box(&mut []),
            black_box(&[]),
            black_box(Mask::ALL),
        ));
    }
}
