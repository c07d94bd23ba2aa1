//! The firmware, in QEMU.

use std::{cell::RefCell, rc::Rc};

use agent_core::{
    Action, Error, Mask,
    format::{POLICY, envelope::HEADER_BYTES},
    network::{Layout, Scaler},
    storage::Ending,
    table::NumberType,
};
use fieldq_tests::{
    bare::decide,
    costs::slowest,
    networks::*,
    programs::{Desk, boot, boot_on},
};
use host_core::{
    adapt::{Options, add_corrections},
    counting::worst_case,
    policy::{PolicyFile, seal},
    simulator::{Setup, Simulator, Source},
};
use host_link::{MACHINES, Machine, Storage};
use rand::RngExt;

use crate::tables::table_for;

const M0: Machine = Machine::M0;

fn assert_boards_equal_host(policy: &PolicyFile, observations: &[Vec<f32>]) {
    assert_packed_boards_equal_host(policy, observations, |machine| {
        policy.packed_for(machine.has_helium).unwrap()
    });
}

/// Compares the greedy action too, since that runs fewer rows.
fn assert_packed_boards_equal_host(
    policy: &PolicyFile,
    observations: &[Vec<f32>],
    packed: impl Fn(Machine) -> PolicyFile,
) {
    let expected = host_q_values(policy, observations);
    for machine in MACHINES {
        let storage = Storage::with_sole_policy(machine.target(), packed(machine).bytes()).unwrap();
        let mut board = boot_on(machine, &storage, |_| ()).0;
        for (observation, expected) in observations.iter().zip(&expected) {
            assert_eq!(
                &board.q_values(observation).unwrap(),
                expected,
                "{} on {observation:?}",
                machine.name
            );
            assert_eq!(
                board.decide(observation, Mask::ALL, true).unwrap(),
                Mask::ALL.best(expected).unwrap().0.into()
            );
        }
    }
}

#[test]
fn the_host_and_every_board_give_identical_q_values_on_a_thousand_inputs() {
    let (benchmark, mut random) = (Benchmark::new(SHAPES[1]), seeded(1));
    let observations: Vec<_> =
        (0..1000).map(|_| extreme_observation(&benchmark.integer.scalers, &mut random)).collect();
    assert!(
        observations.iter().filter(|observation| observation.iter().any(|input| input.abs() > 2.0)).count()
            > 300
    );
    assert_boards_equal_host(&benchmark.policy, &observations);
}

#[test]
fn the_tuned_kernels_equal_the_portable_one_on_any_shape() {
    let mut random = seeded(2);
    for _ in 0..40 {
        let network = extreme_network(1, &mut random);
        let observations: Vec<_> =
            (0..12).map(|_| extreme_observation(&network.scalers, &mut random)).collect();
        assert_boards_equal_host(&to_file(&network, &[]).unwrap(), &observations);
    }
}

#[test]
fn every_board_runs_both_layouts_and_repacking_loses_nothing() {
    let mut random = seeded(4);
    for _ in 0..6 {
        let network = extreme_network(1, &mut random);
        let observations: Vec<_> =
            (0..6).map(|_| extreme_observation(&network.scalers, &mut random)).collect();
        let by_columns = to_file(&network, &observations).unwrap();
        let by_rows = by_columns.repacked(Layout::Rows).unwrap();
        assert!(by_rows != by_columns && by_rows.repacked(Layout::Columns).unwrap() == by_columns);
        let unsuited = |machine: Machine| if machine.has_helium { &by_columns } else { &by_rows }.clone();
        assert_packed_boards_equal_host(&by_columns, &observations, unsuited);
    }
}

/// The program itself compares them, and fails if they differ.
#[test]
fn on_every_board_each_type_of_reading_gives_what_f32_does() {
    let mut random = seeded(5);
    for round in 0..12 {
        let mut network = extreme_network(1 + round % 2, &mut random);
        for scaler in network.scalers.iter_mut().filter(|scaler| scaler.choices == 0) {
            scaler.exponent += [0, 0, -8, -20, 20, -90, 80][random.random_range(0..7)];
        }
        let present = &network.scalers[..network.scalers.len() / usize::from(network.history)];
        let observations: Vec<_> = (0..30).map(|_| extreme_observation(present, &mut random)).collect();
        let policy = to_file(&network, &[]).unwrap();
        for machine in MACHINES {
            assert!(decide(machine, &policy, &observations, &[]).contains_key("integer_instructions"));
        }
        if network.history == 1 {
            assert_boards_equal_host(&policy, &observations[..10]);
        }
    }
}

#[test]
fn every_board_names_the_input_that_is_nan_or_no_choice() {
    let mut network = Benchmark::new(("", 5, 4, 2)).integer;
    network.scalers.splice(1..4, [Scaler::choice(-1, 3)]);
    let policy = to_file(&network, &[]).unwrap();
    for machine in MACHINES {
        let mut board = boot(machine, &policy);
        let mut refusal =
            |observation: [f32; 3]| board.q_values(&observation).err().map(|error| error.downcast().unwrap());
        for choice in [-2.0, 2.0, 0.5, 1e9, f32::NEG_INFINITY] {
            assert_eq!(refusal([0.0, choice, 0.0]), Some(Error::UnknownChoice { input: 1 }));
        }
        assert_eq!(refusal([0.0, f32::NAN, 0.0]), Some(Error::NotANumber { input: 1 }));
        assert_eq!(refusal([0.0, 1.0, -f32::NAN]), Some(Error::NotANumber { input: 2 }));
        assert_eq!(refusal([f32::INFINITY, -1.0, -0.0]), None);
    }
}

#[test]
fn the_most_inputs_and_actions_fit_the_link_and_the_smallest_board() {
    let benchmark = Benchmark::new(("", 256, 8, 256));
    assert_boards_equal_host(&benchmark.policy, &benchmark.observations[..2]);
    let last_only: Vec<bool> = (0..256).map(|action| action == 255).collect();
    assert_eq!(
        boot(M0, &benchmark.policy).decide(&benchmark.observations[0], Mask::only(&last_only), true).unwrap(),
        255.into()
    );
}

#[test]
fn instructions_are_counted_exactly() {
    for machine in MACHINES {
        let mut board = boot(machine, &Benchmark::new(SHAPES[0]).policy);
        let one_turn = board.count_loop(1).unwrap();
        assert!(one_turn < 8, "{one_turn}");
        for turns in [2, 3, 1000, 5_000_000] {
            assert_eq!(board.count_loop(turns).unwrap() - one_turn, 2 * (turns - 1));
        }
    }
}

#[test]
fn no_input_costs_more_than_the_worst_case() {
    let mut random = seeded(3);
    // With one hidden unit, many inputs take the longest path through it, so the bound is tight.
    let network = Benchmark::new(("", 2, 1, 3));
    let observations: Vec<_> =
        (0..60).map(|_| extreme_observation(&network.integer.scalers, &mut random)).collect();
    // Runs of one observation send a whole history down the same path.
    let observations: Vec<_> =
        observations.iter().flat_map(|observation| vec![observation.clone(); 6]).collect();
    let mut remembering = Benchmark::new(("", 12, 1, 3)).integer;
    remembering.history = 6;
    let mut simulator = Simulator::open(&Source::Builtin("mountain-car".into()), Setup::default()).unwrap();
    let options = Options { size: 1024, bound: None, always: true, seed: 0 };
    let adapting = add_corrections(&network.policy, &mut simulator, options, &mut |_| ()).unwrap();
    let table = table_for("mountain-car", NumberType::F32, 50_000);
    for policy in [network.policy, to_file(&remembering, &[]).unwrap(), adapting, table] {
        for machine in MACHINES {
            let (seen, bound) =
                (slowest(machine, &policy, &observations), worst_case(machine, &policy).unwrap());
            assert!(
                seen <= bound && bound < seen + seen / 2,
                "{} bytes on {}: {seen} against {bound}",
                policy.bytes().len(),
                machine.name
            );
        }
    }
}

#[test]
fn a_board_refuses_bad_requests_and_goes_on() {
    let mut board = boot(M0, &Benchmark::new(SHAPES[0]).policy);
    let refusal = |result: anyhow::Result<Action>| result.unwrap_err().downcast::<Error>().unwrap();
    assert_eq!(
        refusal(board.decide(&[0.0, 0.0, f32::NAN, 0.0], Mask::ALL, true)),
        Error::NotANumber { input: 2 }
    );
    assert_eq!(refusal(board.decide(&[0.0; 5], Mask::ALL, true)), Error::InputCount { needed: 4, given: 5 });
    assert_eq!(refusal(board.decide(&[0.0; 4], Mask::only(&[false; 2]), true)), Error::AllMasked);
    assert_eq!(refusal(board.practice("acrobot", 1, 1, 0).map(|_| 0.into())), Error::WrongTask);
    assert_eq!(board.decide(&[0.0; 4], Mask::only(&[false, true]), true).unwrap(), 1.into());
}

#[test]
fn a_board_checks_its_policy_itself_and_logs_what_it_finds() {
    let good = Benchmark::new(SHAPES[0]).policy.bytes().to_vec();
    let mut damaged = good.clone();
    *damaged.last_mut().unwrap() ^= 1;
    let wrong_answer = seal(POLICY, &damaged[HEADER_BYTES..]);
    for (machine, kernel) in
        MACHINES.into_iter().zip(["cortex-m0", "cortex-m3", "cortex-m4", "helium", "rv32"])
    {
        let log = Rc::new(RefCell::new(Vec::<String>::new()));
        let lines = log.clone();
        let blank = Storage::blank(machine.target(), None);
        let mut board = boot_on(machine, &blank, move |line| lines.borrow_mut().push(line.into())).0;
        // A slow board is greeted again, and says this each time.
        board.status().unwrap();
        log.borrow_mut().dedup();
        assert_eq!(log.take(), ["WARN no policy is running: NoPolicy"]);
        let mut start = |bytes: &[u8]| {
            let install = board.stage(bytes, drop).unwrap();
            board.activate(install, 1, false).map_err(|error| error.downcast().unwrap())
        };
        assert_eq!(start(&damaged), Err(Error::Damaged));
        assert_eq!(start(&wrong_answer), Err(Error::RolledBack(Ending::Failed)));
        assert_eq!(start(&good), Ok(()));
        let passed =
            format!("INFO policy 0 of {} bytes passed its known answers; kernel {kernel}", good.len());
        assert_eq!(log.take(), [passed]);
    }
}

#[test]
fn a_policy_too_big_for_a_board_is_refused_with_both_figures() {
    let desk = Desk::default();
    desk.json("train mountain-car --agent sarsa --bins 40 --steps 0 --out ram");
    desk.refuses("act ram/policy.fqp --emulate microbit", "", &["needs 19220 bytes of RAM and has"]);
    // The table alone would fit; its learner does not.
    desk.write("run.toml", "[table]\nmodel_outcomes = 1000");
    desk.json("train frozen-lake --agent prioritized-sweeping --config run.toml --steps 0 --out model");
    desk.refuses("act model/policy.fqp --emulate microbit", "", &["needs 16536 bytes of RAM and has 9216"]);
    desk.json("train mountain-car --agent sarsa --bins 150 --steps 0 --out flash");
    desk.refuses(
        "act flash/policy.fqp --emulate microbit",
        "",
        &["microbit cannot run", "bytes of flash, and a bank has 125952"],
    );
    assert_eq!(desk.text("act flash/policy.fqp --emulate mps2-an386", "[0, 0]"), "0\n");
}
