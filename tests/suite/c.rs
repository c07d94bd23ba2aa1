//! The C library, in programs that a C compiler and CMake build from a bundle.

use std::{collections::BTreeSet, fs, iter};

use agent_core::{Config, Mask, table::Next};
use agent_envs::Explorer;
use fieldq_tests::{
    bare,
    c::Project,
    images::{any_image, image_network},
    networks::{Benchmark, SHAPES, TINY_SHAPES, host_q_values, seeded, uniform_observations},
    nor::Nor,
    programs::{Desk, Plugged, build, checkout, eventually, number},
    tables::table,
};
use host_core::{bundle::CORES, policy::PolicyFile};
use host_link::Machine;
use object::{Object, ObjectSymbol, read::archive::ArchiveFile};
use rand::RngExt;

fn check_answers(
    policy: &PolicyFile,
    observations: &[Vec<f32>],
    machine: Option<Machine>,
    flags: Option<&str>,
) {
    let line = |values: Vec<i64>| {
        let words: String = values.iter().map(|value| format!(" {value:016x}")).collect();
        format!("{}{words}\n", Mask::ALL.best(&values).unwrap().0)
    };
    let expected: String = host_q_values(policy, observations).into_iter().map(line).collect();
    let printed = Project::build(policy, "answers.c", machine, flags).run(&observations.concat());
    assert!(printed == expected, "{machine:?} {flags:?}");
}

#[test]
fn each_library_for_arm_and_the_hosts_give_the_integers_of_rust() {
    let policy = Benchmark::new(SHAPES[1]).policy;
    let mut observations = uniform_observations(8, 200, &mut seeded(3));
    observations.iter_mut().flatten().step_by(7).for_each(|input| *input *= 1e3);
    for (machine, flags) in [
        (None, None),
        (Some(Machine::M0), None),
        (Some(Machine::M3), None),
        (Some(Machine::M4), None),
        (Some(Machine::M4), Some("-mcpu=cortex-m4 -mfloat-abi=softfp")),
        (Some(Machine::M55), None),
        (Some(Machine::M55), Some("-mcpu=cortex-m33 -mfloat-abi=soft")),
    ] {
        check_answers(&policy, &observations, machine, flags);
    }
    let mut images = iter::repeat_with({
        let mut random = seeded(1);
        move || image_network(300, &mut random).1
    });
    let policy = images.find(|file| file.policy().history() == 1).unwrap();
    check_answers(&policy, &[any_image(policy.policy().inputs(), &mut seeded(2))], Some(Machine::M4), None);
}

#[test]
fn a_decision_from_c_costs_at_most_50_instructions_more() {
    for (shape, machine) in
        [TINY_SHAPES[0], SHAPES[0]].into_iter().flat_map(|shape| [(shape, Machine::M0), (shape, Machine::M4)])
    {
        let Benchmark { policy, observations, .. } = Benchmark::new(shape);
        let rust = bare::decide(machine, &policy, &observations, &[])["float_instructions"];
        let [c, ..] = Project::build(&policy, "count.c", Some(machine), None).counts(&observations);
        assert!((rust - 50.0..=rust + 50.0).contains(&c), "{c} against {rust} on {}", machine.name);
    }
}

#[test]
fn a_program_that_only_runs_a_network_links_little_else() {
    let policy = Benchmark::new(TINY_SHAPES[0]).policy;
    let project = Project::build(&policy, "act.c", Some(Machine::M0), None);
    assert!(project.run(&[]).starts_with("action: "));
    // Two thirds of that is printf and the texts of the statuses.
    assert!(project.flash_bytes() < 20 << 10, "{}", project.flash_bytes());
}

#[test]
fn each_misuse_is_its_own_error() {
    let policy = Benchmark::new(TINY_SHAPES[0]).policy;
    for machine in [None, Some(Machine::M0)] {
        assert_eq!(Project::build(&policy, "misuse.c", machine, None).run(&[]), "checked\n");
    }
}

#[test]
fn c_learns_as_rust_does_in_ram_and_through_a_boot_for_each_step() {
    let (file, mut random, mut ended) = (table(6, 0), seeded(1), true);
    let mut step = || {
        let outcome = if ended { -1 } else { [0, 0, 0, 0, 1, 2][random.random_range(0..6)] };
        ended = outcome > 0;
        [random.random_range(-9..9), outcome, random.random_range(0..4), random.random_range(0..6)]
            .map(|number| number as f32)
    };
    let steps: Vec<[f32; 4]> = iter::repeat_with(&mut step).take(400).collect();
    fn take(pupil: &mut impl Explorer, &[reward, outcome, allows, state]: &[f32; 4]) -> usize {
        let (state, allowed) = ([state], [allows > 0.0, true]);
        let next = Next::new(&state[..], Mask::only(&allowed), outcome == 2.0, outcome == 1.0);
        let action = if outcome < 0.0 {
            pupil.begin(&state, Mask::only(&allowed)).map(Some)
        } else {
            pupil.advance(reward, next)
        };
        action.unwrap().unwrap_or(9)
    }
    let in_ram = file.with_agent(|agent| {
        agent.seed(7);
        Ok(steps.iter().map(|step| take(agent, step)).collect::<Vec<_>>())
    });
    let in_flash = Nor::<4>::new(40).boot(&Config::new("", 7), 1024, |device| {
        device.provide(file.bytes()).unwrap();
        steps.iter().map(|step| take(device, step)).collect::<Vec<_>>()
    });
    let expected: String = in_ram.unwrap().iter().zip(in_flash).map(|(a, b)| format!("{a} {b}\n")).collect();
    for machine in [Machine::M0, Machine::M4] {
        assert!(Project::build(&file, "learn.c", Some(machine), None).run(steps.as_flattened()) == expected);
    }
}

#[test]
fn the_example_device_learns_and_takes_only_signed_updates_on_its_serial_port() {
    let desk = Desk::default();
    table(6, 0).write(&desk.path("first.fqp")).unwrap();
    table(6, 5).write(&desk.path("next.fqp")).unwrap();
    desk.json("keygen --out fleet.key");
    desk.refuses("bundle first.fqp --for c --trust fleet.pub", "", &["only signed policies"]);
    for (name, sequence) in [("first", 1), ("next", 2)] {
        desk.json(&format!("sign {name}.fqp --key fleet.key --sequence {sequence} --out {name}-signed.fqp"));
    }
    desk.json("bundle first-signed.fqp --for c --trust fleet.pub");
    let project = Project::of_bundle(desk, "device.c", Some(Machine::M0), None);
    let mut plugged = Plugged::new(project.command());
    // QEMU may never look again at a port that was opened before the program had started its UART.
    assert!(plugged.lines.next().unwrap().unwrap().starts_with("action: "));
    let (desk, port) = (&project.desk, format!("--port {}", plugged.port.display()));
    let running = || desk.json(&format!("status {port}"))["running"].clone();
    eventually("it has not learned", || number(&running(), "learned_steps") > 0.0);
    desk.refuses(&format!("flash next.fqp {port}"), "", &["only signed policies"]);
    assert_eq!(desk.json(&format!("flash next-signed.fqp {port}"))["kept"].as_array().unwrap().len(), 1);
    assert_eq!(running()["sequence"], 2);
    desk.json(&format!("pull --out pulled.fqp --packet-bytes 48 {port}"));
    assert_eq!(PolicyFile::read(&desk.path("pulled.fqp")).unwrap().table_values().unwrap()[5], [5.0; 2]);
}

#[test]
fn a_library_needs_no_symbol_and_defines_only_those_of_the_header() {
    build();
    let header = fs::read_to_string(checkout("agent-c/include/fieldq.h")).unwrap();
    let words = header.split([' ', '*', '\n']).filter_map(|word| Some(word.split_once('(')?.0));
    let declared: BTreeSet<&str> = words.filter(|word| word.starts_with("fieldq_")).collect();
    for core in CORES {
        let bytes = fs::read(checkout(&format!(".tools/lib/{core}/libfieldq.a"))).unwrap();
        let [member] = &ArchiveFile::parse(&*bytes).unwrap().members().collect::<Vec<_>>()[..] else {
            panic!()
        };
        let object = object::File::parse(member.as_ref().unwrap().data(&*bytes).unwrap()).unwrap();
        // On the host, Rust takes memcpy and its kin from the C library.
        let is_seen = |symbol: &object::Symbol<'_, '_>| {
            symbol.is_global() && (symbol.is_definition() || core != "x86-64")
        };
        let seen: BTreeSet<&str> =
            object.symbols().filter(is_seen).map(|symbol| symbol.name().unwrap()).collect();
        assert_eq!(seen, declared, "{core}");
    }
}
