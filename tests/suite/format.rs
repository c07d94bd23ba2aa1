//! What the loader refuses.

use agent_core::{
    Agent, Error, Fraction, Mask, Part, Policy,
    format::{
        Body, POLICY,
        envelope::{Format, HEADER_BYTES},
    },
    network::{MAX_SUM, NetworkPolicy},
    table::{Next, NumberType},
};
use fieldq_tests::networks::{Benchmark, reach, seeded, to_file};
use host_core::{
    adapt::{Options, add_corrections},
    policy::{Label, PolicyFile, seal},
    settings::{AgentKind, Settings, TableSettings},
    simulator::{Setup, Simulator, Source},
};
use rand::RngExt;

use crate::tables::{table_for, table_with};

fn small_network() -> Benchmark {
    Benchmark::new(("", 3, 6, 2))
}

fn samples() -> [PolicyFile; 7] {
    let learner = |agent, task, table| {
        table_with(task, Settings { steps: Some(2000), table, ..Settings::preset(agent) })
    };
    let counting = TableSettings { count_visits: true, ..TableSettings::default() };
    let network = Benchmark::new(("", 2, 6, 3)).policy;
    let mut simulator = Simulator::open(&Source::Builtin("mountain-car".into()), Setup::default()).unwrap();
    let options = Options { size: 256, bound: None, always: true, seed: 0 };
    [
        small_network().policy,
        table_for("cliff-walking", NumberType::Q8_8, 2000),
        table_for("mountain-car", NumberType::F32, 2000),
        learner(AgentKind::PrioritizedSweeping, "frozen-lake", counting.clone()),
        learner(
            AgentKind::NStepSarsa,
            "mountain-car",
            TableSettings { tilings: 2, bins: Some(3), ..counting },
        ),
        add_corrections(&network, &mut simulator, options, &mut |_| ()).unwrap(),
        fieldq_tests::images::image_network(81, &mut seeded(3)).1,
    ]
}

fn aligned(bytes: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(bytes)
}

fn load(bytes: &[u8]) -> Result<(), Error> {
    Policy::load(&bytemuck::cast_slice(&aligned(bytes))[..bytes.len()]).map(drop)
}

#[test]
fn any_truncation_and_any_flipped_bit_is_refused() {
    for file in &samples()[..2] {
        let bytes = file.bytes();
        assert_eq!(load(bytes), Ok(()));
        for length in 0..bytes.len() {
            assert!(matches!(load(&bytes[..length]), Err(Error::Truncated { .. })));
        }
        for bit in 0..8 * bytes.len() {
            let mut damaged = bytes.to_vec();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert!(matches!(
                load(&damaged),
                Err(Error::Damaged | Error::Truncated { .. } | Error::WrongMagic)
            ));
        }
    }
}

#[test]
fn the_header_is_as_documented_with_zlibs_crc() {
    // The last four bytes are Python's zlib.crc32 of the others and the body.
    assert_eq!(seal(POLICY, b"body"), b"FQP\x1a\x04\0\0\0\x14\0\0\0\xf0\x30\x7e\x0ebody");
}

#[test]
fn a_newer_format_other_inputs_and_stray_bytes_are_refused_with_the_reason() {
    let [network, table, ..] = samples();
    let body = &network.bytes()[HEADER_BYTES..];
    assert_eq!(
        load(&seal(Format { version: 5, ..POLICY }, body)),
        Err(Error::UnknownVersion { found: 5, supported: 4 })
    );
    assert_eq!(load(&seal(POLICY, &[body, &[0; 4]].concat())), Err(Error::Malformed(Part::Body)));

    let [expected, found] = [&network, &table].map(|file| file.policy().body().interface.fingerprint());
    assert_eq!(network.policy().require_fingerprint(expected), Ok(()));
    assert_eq!(
        table.policy().require_fingerprint(expected),
        Err(Error::WrongFingerprint { expected, found })
    );

    // A flash slot is longer than its policy, but a file is not.
    let padded = [network.bytes(), &[0xff; 8]].concat();
    assert_eq!(load(&padded), Ok(()));
    assert!(PolicyFile::from_bytes(&padded).unwrap_err().to_string().contains("8 stray bytes"));
}

#[test]
fn exactly_the_stated_ram_works_and_one_byte_less_says_how_much_is_needed() {
    for file in samples() {
        let (policy, observation) = (file.policy(), &file.examples()[0]);
        let needed = policy.ram_bytes();
        let mut words = vec![0xa5a5_a5a5_u32; needed / 4 + 2];
        let ram: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        assert_eq!(
            Agent::new(&policy, &mut ram[..needed - 1]).unwrap_err(),
            Error::RamTooSmall { needed, given: needed - 1 }
        );
        assert_eq!(Agent::new(&policy, &mut ram[2..]).unwrap_err(), Error::Misaligned);

        let mut agent = Agent::new(&policy, &mut ram[..needed]).unwrap();
        agent.act(observation, Mask::ALL).unwrap();
        if file.learns() {
            agent.explore(observation, Mask::ALL).unwrap();
            agent.learn(1.0, Next::Terminated).unwrap();
        }
        assert!(ram[needed..].iter().all(|&byte| byte == 0xa5));
    }
}

#[test]
fn the_loader_for_networks_alone_checks_as_much_and_refuses_what_learns() {
    let [network, learners @ ..] = samples();
    assert!(learners.iter().all(|file| NetworkPolicy::load(file.bytes()).unwrap_err() == Error::Learns));
    let (policy, whole) = (NetworkPolicy::load(network.bytes()).unwrap(), network.policy());
    assert_eq!(
        (policy.ram_bytes(), policy.require_fingerprint(1)),
        (whole.ram_bytes(), whole.require_fingerprint(1))
    );

    let mut ram = vec![0_u32; 1000];
    let (ram, needed): (&mut [u8], _) = (bytemuck::cast_slice_mut(&mut ram), policy.ram_bytes());
    assert_eq!(
        policy.start(&mut ram[..needed - 1]).unwrap_err(),
        Error::RamTooSmall { needed, given: needed - 1 }
    );
    assert_eq!(policy.start(&mut ram[1..]).unwrap_err(), Error::Misaligned);
    let mut body = network.bytes()[HEADER_BYTES..].to_vec();
    *body.last_mut().unwrap() ^= 1;
    let wrong = aligned(&seal(POLICY, &body));
    assert_eq!(
        NetworkPolicy::load(bytemuck::cast_slice(&wrong)).unwrap().start(ram).unwrap_err(),
        Error::WrongAnswer
    );
}

/// The kernels would list such a row, as a column that the next layer does not have.
#[test]
fn a_row_of_padding_that_is_not_zero_is_refused() {
    let file = small_network().policy;
    let agent_core::Model::Network(network) = *file.policy().model() else { panic!("it is a network") };
    let last_bias = network.layers().next().unwrap().biases.last().unwrap();
    let mut bytes = file.bytes().to_vec();
    bytes[std::ptr::from_ref(last_bias).addr() - file.bytes().as_ptr().addr()] = 1;
    assert_eq!(load(&seal(POLICY, &bytes[HEADER_BYTES..])), Err(Error::Malformed(Part::Accumulators)));
}

#[test]
fn a_misaligned_policy_is_refused() {
    let words = aligned(&[&[0], small_network().policy.bytes()].concat());
    assert_eq!(Policy::load(&bytemuck::cast_slice(&words)[1..]).unwrap_err(), Error::Misaligned);
}

#[test]
fn a_sum_that_could_overflow_by_one_is_refused() {
    let mut network = small_network().integer;
    let layer = &network.layers[1];
    let reach = reach(&layer.weights[3], layer.input_limit);
    network.layers[1].biases[3] = reach - MAX_SUM as i32;
    assert!(to_file(&network, &[]).is_ok());
    network.layers[1].biases[3] -= 1;
    assert_eq!(
        to_file(&network, &[]).unwrap_err().downcast_ref(),
        Some(&Error::Malformed(Part::Accumulators))
    );
}

#[test]
fn a_wrong_known_answer_is_refused() {
    for file in samples() {
        let mut body = file.bytes()[HEADER_BYTES..].to_vec();
        *body.last_mut().unwrap() ^= 1;
        assert_eq!(
            PolicyFile::from_bytes(&seal(POLICY, &body)).unwrap_err().downcast_ref(),
            Some(&Error::WrongAnswer)
        );
    }
}

/// The path of each number would repeat all of them.
#[test]
fn an_image_whose_path_has_many_steps_is_taken_as_one_row() {
    let (network, file) = fieldq_tests::images::image_network(81, &mut seeded(3));
    let mut interface = file.interface();
    interface.inputs.last_mut().unwrap().path += &"/0".repeat(1000);
    let label = Label { interface: &interface, discount: Fraction::ONE, sequence: 0, examples: &[] };
    assert_eq!(network.to_file(label).unwrap().interface().image.unwrap().shape, [1, interface.inputs.len()]);
}

/// With no known answers and a mended CRC, only the loader's own checks stand in the way.
#[test]
fn whatever_loads_after_random_damage_runs() {
    let mut random = seeded(1);
    for file in samples() {
        let policy = file.policy();
        let data = policy.body().data;
        let data = &data[..data.len() - 4 * (policy.inputs() + 1) * usize::from(policy.body().known_answers)];
        let body = postcard::to_allocvec(&Body { known_answers: 0, data, ..policy.body().clone() }).unwrap();
        let mut accepted = 0;
        for _ in 0..3000 {
            let mut damaged = body.clone();
            for _ in 0..random.random_range(1..4) {
                damaged[random.random_range(0..body.len().min(200))] =
                    random.random::<u8>() >> random.random_range(0..8);
            }
            if let Ok(file) = PolicyFile::from_bytes(&seal(POLICY, &damaged)) {
                accepted += 1;
                let (inputs, actions) = (file.policy().inputs(), file.policy().actions());
                for value in [0.0, 1.0, f32::INFINITY] {
                    let action =
                        file.with_agent(|agent| Ok(agent.act(&vec![value; inputs], Mask::ALL))).unwrap();
                    assert!(
                        action.is_ok_and(|action| action < actions)
                            || matches!(action, Err(Error::UnknownChoice { .. }))
                    );
                }
                let learn = |agent: &mut Agent<'_>| {
                    let mut action = agent.explore(&vec![0.0; inputs], Mask::ALL)?;
                    for step in 0..40 {
                        action = action.max(agent.step(
                            step as f32 * 1e3,
                            &vec![(step % 2) as f32; inputs],
                            Mask::ALL,
                        )?);
                    }
                    Ok(action)
                };
                assert!(file.with_agent(learn).unwrap_or(0) < actions);
            }
        }
        assert!((100..2900).contains(&accepted), "{accepted}");
    }
}
