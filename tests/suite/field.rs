//! The field commands, on emulated boards with flash files and on QEMU's pseudo-terminal.

use std::{fs, process::Command, time::Duration};

use agent_core::{Mask, Random, link::MAX_REQUEST_BYTES, storage::Standing};
use anyhow::Result;
use fieldq_tests::{
    networks::{Benchmark, SHAPES, seeded},
    power::cut_power,
    programs::{Desk, Plugged, boot_on, firmware, number},
    radio::spoil,
    tables::table,
};
use host_core::{
    fleet::{Update, keys, update},
    policy::PolicyFile,
    practice::Pupil,
};
use host_link::{Board, MACHINES, Machine, Serial, Storage, Wire};
use object::{Object, ObjectSymbol};
use serde_json::json;

const M0: Machine = Machine::M0;
const ON_M0: &str = "--emulate microbit --flash-file m0.img";

fn desk_with_lake() -> Desk {
    let desk = Desk::default();
    desk.json("train frozen-lake --agent q-learning --count-visits --steps 0 --out lake");
    desk
}

#[test]
fn power_cuts_in_the_real_firmware_leave_the_old_or_the_new_state() {
    let tally = cut_power(40, 1);
    for kind in ["save", "update", "write", "erase"] {
        assert!(tally.keys().any(|&(work, operation, _)| work == kind || operation == kind), "{tally:?}");
    }
}

#[test]
fn every_emulated_board_keeps_what_it_learns_from_one_command_to_the_next() {
    let desk = desk_with_lake();
    desk.json("practice lake/policy.fqp --env frozen-lake --steps 3000 --seed 1 --out first.fqp");
    desk.json("practice first.fqp --env frozen-lake --steps 3000 --seed 2 --out second.fqp");
    let expected = PolicyFile::read(&desk.path("second.fqp")).unwrap();
    for Machine { name, .. } in MACHINES {
        let place = format!("--emulate {name} --flash-file {name}.img");
        assert_eq!(desk.json(&format!("flash lake/policy.fqp {place}"))["running"]["standing"], "confirmed");
        desk.json(&format!("pull --out back.fqp --overwrite {place}"));
        assert_eq!(fs::read(desk.path("back.fqp")).unwrap(), fs::read(desk.path("lake/policy.fqp")).unwrap());
        for seed in [1, 2] {
            desk.json(&format!(
                "practice lake/policy.fqp --env frozen-lake --steps 3000 --seed {seed} {place}"
            ));
        }
        let pulled = desk.json(&format!("pull --out back.fqp --overwrite {place}"));
        assert!(
            PolicyFile::read(&desk.path("back.fqp")).unwrap().is_same_policy(&expected).unwrap(),
            "{name}"
        );
        assert_eq!(pulled["learned_steps"], expected.policy().steps());
        assert_eq!(
            desk.text(&format!("act back.fqp {place}"), "14\n9\n"),
            desk.text("act second.fqp", "14\n9\n")
        );
        desk.refuses(&format!("act first.fqp {place}"), "0\n", &["runs another policy"]);
    }
    desk.refuses("status --emulate mps2-an385 --flash-file microbit.img", "", &["that of microbit"]);
    desk.refuses("status --emulate microbit --flash-file back.fqp", "", &["not a usable flash file"]);
    desk.refuses(
        "pull --out microbit.img --overwrite --emulate microbit --flash-file microbit.img",
        "",
        &["two different"],
    );
    desk.refuses("status --emulate microbit", "", &["--flash-file"]);
}

#[test]
fn an_update_saves_what_was_learned_and_a_rollback_brings_it_back() {
    let desk = desk_with_lake();
    desk.json("plan frozen-lake --out plan");
    desk.json("plan cliff-walking --out cliff");
    desk.refuses(&format!("pull --out none.fqp {ON_M0}"), "", &["no policy"]);
    desk.json(&format!(
        "practice lake/policy.fqp --env frozen-lake --steps 500 --log --out learned.fqp {ON_M0}"
    ));
    let learned = fs::read(desk.path("learned.fqp")).unwrap();

    desk.write("taken", "");
    desk.refuses(&format!("flash plan/policy.fqp --keep taken {ON_M0}"), "", &["nothing was sent"]);
    let flashed = desk.json(&format!("flash plan/policy.fqp --trial 3 {ON_M0}"));
    assert_eq!(fs::read(desk.path(flashed["kept"][0].as_str().unwrap())).unwrap(), learned);
    desk.refuses(&format!("flash lake/policy.fqp {ON_M0}"), "", &["on trial"]);
    desk.text(&format!("act plan/policy.fqp {ON_M0}"), "0\n1\n");
    assert_eq!(desk.json(&format!("status {ON_M0}"))["running"]["decisions_left"], 1);
    fs::copy(desk.path("m0.img"), desk.path("copy.img")).unwrap();
    let on_copy = "--emulate microbit --flash-file copy.img";
    assert_eq!(desk.run(&format!("act plan/policy.fqp {on_copy}"), "0\n1\n2\n").stdout.len(), 2);
    desk.refuses(&format!("practice plan/policy.fqp --env frozen-lake {ON_M0}"), "", &["ended unconfirmed"]);
    let steps =
        |place: &str| desk.json(&format!("status {place}"))["running"]["learned_steps"].as_u64().unwrap();
    assert_eq!(steps(ON_M0), steps(on_copy));
    desk.refuses(&format!("confirm {ON_M0}"), "", &["ended unconfirmed"]);

    desk.json(&format!("flash plan/policy.fqp --trial 3 --discard-learned {ON_M0}"));
    assert_eq!(desk.json(&format!("confirm {ON_M0}"))["running"]["standing"], "confirmed");
    desk.json(&format!("pull --spare --out spare.fqp {ON_M0}"));
    assert_eq!(desk.json(&format!("rollback {ON_M0}"))["spare"]["reason"], "recalled");
    desk.json(&format!("pull --out back.fqp {ON_M0}"));
    assert!(["spare.fqp", "back.fqp"].iter().all(|name| fs::read(desk.path(name)).unwrap() == learned));
    desk.refuses(&format!("rollback {ON_M0}"), "", &["no earlier policy"]);

    desk.refuses(&format!("flash cliff/policy.fqp {ON_M0}"), "", &["--new-interface"]);
    let kept = desk.json(&format!("flash cliff/policy.fqp --new-interface {ON_M0}"))["kept"].take();
    assert!(
        fs::read_to_string(desk.path(kept[1].as_str().unwrap())).unwrap().lines().count() > 300,
        "{kept}"
    );
    assert_eq!(desk.json(&format!("pull --log log.csv {ON_M0}"))["log_rows"], 0);
}

#[test]
fn a_policy_too_large_for_one_bank_runs_from_an_image_that_gives_it_both() {
    let desk = desk_with_lake();
    Benchmark::new(("", 8, 250, 4)).policy.write(&desk.path("large.fqp")).unwrap();
    desk.refuses(&format!("flash large.fqp {ON_M0}"), "", &["a bank has 57344"]);
    desk.json("image large.fqp --board microbit --sole --out m0.img --overwrite");
    desk.refuses(&format!("flash lake/policy.fqp --new-interface {ON_M0}"), "", &["only a new image"]);
    let observation = "[1, 0, 1, 0, 1, 0, 1, 0]";
    assert_eq!(
        desk.text(&format!("act large.fqp {ON_M0}"), observation),
        desk.text("act large.fqp", observation)
    );
}

#[test]
fn boards_that_trust_a_key_check_signatures_themselves_whatever_their_layout() {
    let desk = Desk::default();
    Benchmark::new(SHAPES[0]).policy.write(&desk.path("plain.fqp")).unwrap();
    desk.json("keygen --out ours.key");
    desk.json("keygen --out theirs.key");
    desk.refuses("keygen --out ours.key", "", &["never replaced"]);
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(desk.path("ours.key")).unwrap()) & 0o077,
        0
    );
    desk.refuses(
        "sign plain.fqp --key ours.pub --sequence 1 --out x.fqp",
        "",
        &["not an Ed25519 secret key"],
    );
    desk.refuses("image --board microbit --trust ours.key --out x.hex", "", &["not an Ed25519 public key"]);
    desk.refuses("image plain.fqp --board microbit --trust ours.pub --out x.hex", "", &["only signed"]);
    for name in ["microbit", "mps3-an547", "riscv-virt"] {
        let place = format!("--emulate {name} --flash-file {name}.img");
        let sign = |key: &str, sequence: u32| {
            desk.json(&format!("sign plain.fqp --key {key}.key --sequence {sequence} --board {name} --out signed.fqp --overwrite"))
        };
        desk.json(&format!("image --board {name} --trust ours.pub --out {name}.img"));
        desk.refuses(&format!("flash plain.fqp {place}"), "", &["only signed"]);
        sign("theirs", 5);
        desk.refuses(&format!("flash signed.fqp {place}"), "", &["the board's key"]);
        sign("ours", 5);
        assert_eq!(desk.json(&format!("flash signed.fqp {place}"))["lowest_sequence"], 5);
        assert_eq!(desk.json("inspect signed.fqp")["by_rows"], name == "mps3-an547");
        sign("ours", 4);
        desk.refuses(&format!("flash signed.fqp {place}"), "", &["sequence number 4", "confirmed 5"]);
    }
}

#[test]
fn the_deepest_calls_leave_the_stack_of_the_smallest_board_some_room() {
    let desk = Desk::default();
    let key = keys::generate(&desk.path("fleet.key")).unwrap().0;
    let (mut board, mut emulator) = boot_on(M0, &Storage::blank(M0.target(), Some(key)), |_| ());
    for trial in [None, Some(1)] {
        let file = keys::sign(&table(24, 0), &desk.path("fleet.key"), trial.unwrap_or(0)).unwrap();
        update(&mut board, &file, Update { trial, ..Update::default() }, &mut |_| ()).unwrap();
    }
    // The second of these starts the old policy from within a decision.
    board.explore(&[0.0], Mask::ALL).unwrap();
    board.advance(0.0, agent_core::table::Next::Continues(&[0.0], Mask::ALL)).unwrap_err();
    assert_eq!(board.status().unwrap().slots[0].standing, Standing::Confirmed);
    let elf = fs::read(firmware("microbit")).unwrap();
    let end = object::File::parse(&*elf).unwrap().symbol_by_name("_stack_end").unwrap().address();
    let untouched =
        4 * emulator.words(end as u32, 1024).unwrap().iter().take_while(|&&word| word == 0).count();
    println!("{untouched} bytes of stack are left");
    assert!(untouched >= 256, "{untouched} bytes");
}

/// A micro:bit that was programmed with an image, with its UART on a pseudo-terminal.
fn plug(desk: &Desk) -> Plugged {
    desk.json("image lake/policy.fqp --board microbit --out board.hex");
    let mut qemu = Command::new("qemu-system-arm");
    qemu.current_dir(desk.path(""));
    qemu.args("-machine microbit -nodefaults -display none -device loader,file=board.hex".split(' '));
    Plugged::new(qemu)
}

#[test]
fn a_board_from_a_hex_image_is_reached_on_its_serial_port() {
    let desk = desk_with_lake();
    let plugged = plug(&desk);
    let port = format!("--port {}", plugged.port.display());
    assert_eq!(desk.json(&format!("status {port}"))["board"], "microbit");
    assert!(
        desk.text(&format!("monitor --seconds 0 {port}"), "")
            .contains("passed its known answers; kernel cortex-m0")
    );
    desk.json(&format!("practice lake/policy.fqp --env frozen-lake --steps 300 {port}"));
    desk.json("practice lake/policy.fqp --env frozen-lake --steps 300 --out host.fqp");
    desk.json(&format!("pull --out board.fqp --packet-bytes 48 {port}"));
    assert_eq!(fs::read(desk.path("board.fqp")).unwrap(), fs::read(desk.path("host.fqp")).unwrap());

    desk.json("plan frozen-lake --out plan");
    desk.json(&format!("flash plan/policy.fqp {port}"));
    let play = |place: &str| {
        number(&desk.json(&format!("eval plan/policy.fqp --env frozen-lake --episodes 5{place}")), "steps")
    };
    assert_eq!(play(&format!(" {port}")), play(""));
    assert_eq!(desk.json(&format!("rollback {port}"))["running"]["standing"], json!("confirmed"));
    desk.refuses("status --port nowhere", "", &["cannot open the serial port nowhere"]);
}

/// Drops a tenth of the frames each way, and damages another.
struct Noisy(Serial, Random);

impl Wire for Noisy {
    fn send(&mut self, frame: &[u8]) -> Result<()> {
        spoil(frame, 0.1, &mut self.1).map_or(Ok(()), |frame| self.0.send(&frame))
    }

    fn receive(&mut self, patience: Duration) -> Result<Option<Vec<u8>>> {
        Ok(self.0.receive(patience)?.and_then(|frame| spoil(&frame, 0.1, &mut self.1)))
    }
}

#[test]
fn over_a_noisy_serial_port_an_update_arrives_whole_and_no_step_is_learned_twice() {
    let desk = desk_with_lake();
    let plugged = plug(&desk);
    let mut serial = Serial::open(&plugged.port, 115_200).unwrap();
    serial.send(&[7; 2 * MAX_REQUEST_BYTES]).unwrap();
    let mut board =
        Board::connect(Noisy(serial, seeded(1)), None, Duration::from_secs(60), Box::new(|_| ())).unwrap();
    let file = table(100, 1);
    update(&mut board, &file, Update { changes_interface: true, ..Update::default() }, &mut |_| ()).unwrap();
    let live = |pupil: &mut dyn Pupil| {
        pupil.seed(1)?;
        pupil.explore(&[0.0], Mask::ALL)?;
        for number in 0..30 {
            pupil.advance(1.0, agent_core::table::Next::Continues(&[number as f32], Mask::ALL))?;
        }
        Ok(file.after(&pupil.state(file.state_words())?)?.0)
    };
    assert!(live(&mut board).unwrap() == file.with_agent(|agent| live(agent)).unwrap());
}
