//! Cuts the power of the `microbit` firmware in QEMU, in the middle of a write or an erase.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    os::unix::net::UnixStream,
    thread,
};

use agent_core::{Random, link::Area, storage::Standing};
use agent_envs::Builtin;
use anyhow::Result;
use host_core::{policy::PolicyFile, practice::Pupil};
use host_link::{Board, Emulator, Machine, Storage, attach_socket};
use rand::RngExt;

use crate::{networks::seeded, programs::Desk};

const M0: Machine = Machine::M0;
/// The flash controller's register that starts an erase.
const ERASE_PAGE: u32 = 0x4001_e508;
const TASK: &str = "frozen-lake-8x8";
/// Where the agent's own words start in a device's state.
const AGENT: usize = 2;

/// How many cuts fell into each kind of operation, during each kind of work, and which state they left.
pub type Tally = BTreeMap<(&'static str, &'static str, &'static str), usize>;

/// What a board must hold: a policy, and its state unless that is new.
#[derive(Clone, PartialEq)]
struct Holding(PolicyFile, Option<Vec<u32>>);

/// One board's life, in which each boot ends in a cut. The next must find what was last
/// acknowledged, or what was being written.
pub fn cut_power(cuts: usize, seed: u64) -> Tally {
    let (desk, mut random, mut tally) = (Desk::default(), seeded(seed), Tally::new());
    desk.json(&format!("train {TASK} --agent q-learning --count-visits --steps 0 --out run"));
    let first = PolicyFile::read(&desk.path("run/policy.fqp")).unwrap();
    let mut storage = Storage::with_policy(M0.target(), None, first.bytes()).unwrap();
    let (mut old, mut new, mut last) = (Holding(first, None), None::<Holding>, None);
    for boot in 0..=cuts {
        let mut socket = None;
        let extend = |qemu: &mut std::process::Command| {
            socket = Some(attach_socket(qemu, "debugger")?);
            qemu.args(["-gdb", "chardev:debugger"]);
            Ok(())
        };
        let (mut board, emulator) = Emulator::boot(M0, &storage, |_| (), extend).unwrap();
        let is_new = !holds(&mut board, &old);
        if is_new {
            old = new
                .take()
                .filter(|new| holds(&mut board, new))
                .unwrap_or_else(|| panic!("boot {boot} of seed {seed} has neither state"));
        }
        if let Some((work, operation)) = last {
            *tally.entry((work, operation, if is_new { "new" } else { "old" })).or_default() += 1;
        }
        if boot == cuts {
            break;
        }
        let mut debugger = Debugger(BufReader::new(socket.unwrap()), emulator);
        let mut own_random = seeded(random.random());
        let skipped = debugger.arm(&mut own_random);
        let cutter = thread::spawn(move || debugger.cut(skipped, &mut own_random));
        let work = loop {
            let (work, result) = match random.random_bool(0.3) {
                true => ("update", update(&mut board, &mut old, &mut new)),
                false => ("save", learn(&mut board, &mut old, &mut new, &mut random)),
            };
            match result {
                Ok(()) => old = new.take().unwrap(),
                Err(error) if error.to_string().contains("stopped") => break work,
                Err(error) => panic!("{error:#}"),
            }
        };
        let operation;
        (storage, operation) = cutter.join().unwrap();
        last = Some((work, operation));
    }
    tally
}

/// Confirms a policy that is on trial, as its host would on coming back.
fn holds(board: &mut Board, Holding(file, state): &Holding) -> bool {
    let status = board.status().unwrap();
    let [slot, _] = status.slots;
    assert!(status.health.failure.is_none() && !status.health.has_decayed, "{status:?}");
    if slot.standing != Standing::Confirmed {
        board.confirm(slot.install).unwrap();
    }
    let own = board.read(Area::Policy, slot.install, 0..usize::MAX, drop).unwrap();
    let words = board.state(usize::MAX).unwrap();
    let is_learned = |state: &Vec<u32>| words[AGENT..] == state[AGENT..];
    bytemuck::cast_slice::<_, u8>(&own) == file.bytes()
        && state.as_ref().map_or(file.after(&words).unwrap().0 == *file, is_learned)
}

/// The host's own agent says what the board must then have.
fn learn(board: &mut Board, old: &mut Holding, new: &mut Option<Holding>, random: &mut Random) -> Result<()> {
    let (seed, episodes) = (random.random(), random.random_range(1..4));
    let practise = |pupil: &mut dyn Pupil| {
        pupil.seed(seed)?;
        pupil.practice(&mut Builtin::named(TASK).unwrap(), episodes, u32::MAX, seed)
    };
    let state = old.0.with_agent(|agent| {
        old.1.iter().for_each(|before| agent.with_state(|state| state.set(0, before)));
        practise(agent).and_then(|_| agent.state(0))
    });
    *new = Some(Holding(old.0.clone(), Some(state?)));
    board.set_logging(random.random_bool(0.2))?;
    practise(board).and_then(|_| board.sleep())
}

/// Sends what the board has learned back to it, as its next policy.
fn update(board: &mut Board, old: &mut Holding, new: &mut Option<Holding>) -> Result<()> {
    let learned = old.0.after(old.1.as_deref().unwrap_or_default())?.0;
    let file = learned.with_sequence(old.0.policy().body().sequence + 1)?;
    *new = Some(Holding(file.clone(), None));
    let install = board.stage(file.bytes(), drop)?;
    board.activate(install, 100, false)?;
    board.confirm(install)
}

/// Speaks GDB's remote protocol.
struct Debugger(BufReader<UnixStream>, Emulator);

impl Debugger {
    fn send(&mut self, command: &str) {
        let sum = command.bytes().fold(0_u8, u8::wrapping_add);
        self.0.get_mut().write_all(format!("+${command}#{sum:02x}").as_bytes()).unwrap();
    }

    fn reply(&mut self) -> String {
        let mut packet = Vec::new();
        self.0.skip_until(b'$').and_then(|_| self.0.read_until(b'#', &mut packet)).unwrap();
        self.0.read_exact(&mut [0; 2]).unwrap();
        String::from_utf8(packet).unwrap()
    }

    fn ask(&mut self, command: &str) -> String {
        self.send(command);
        self.reply()
    }

    /// Sets watchpoints and lets the board run. Returns them, and how many of their hits are to pass.
    fn arm(&mut self, random: &mut Random) -> (Vec<String>, u32) {
        let storage = M0.target().storage();
        let ranges: Vec<(u32, u32)> = match random.random_range(0..5) {
            0 => vec![(ERASE_PAGE, 4)],
            1 => vec![(storage.start + 1024, 4096)],
            2 => vec![(storage.start, storage.len() as u32)],
            _ => (0..60).map(|_| (random.random_range(storage.clone()) & !3, 4)).collect(),
        };
        let skipped = random.random_range(
            0..match ranges[..] {
                [(ERASE_PAGE, _)] => 5,
                [_] => 100,
                _ => 2,
            },
        );
        let watches: Vec<String> =
            ranges.iter().map(|(start, bytes)| format!("2,{start:x},{bytes:x}")).collect();
        self.0.get_mut().write_all(&[3]).unwrap();
        self.reply();
        watches.iter().for_each(|watch| assert_eq!(self.ask(&format!("Z{watch}")), "OK#"));
        self.send("c");
        (watches, skipped)
    }

    /// QEMU's operations are atomic, so the one that is cut is torn between the flash before and after it.
    fn cut(mut self, (watches, skipped): (Vec<String>, u32), random: &mut Random) -> (Storage, &'static str) {
        let mut before = None;
        for hit in 0..=skipped {
            assert!(self.reply().contains("watch"));
            before = (hit == skipped).then(|| self.1.storage().unwrap());
            watches.iter().for_each(|watch| drop(self.ask(&format!("z{watch}"))));
            self.ask("s");
            if hit < skipped {
                watches.iter().for_each(|watch| drop(self.ask(&format!("Z{watch}"))));
                self.send("c");
            }
        }
        let (mut torn, after) = (before.unwrap(), self.1.storage().unwrap());
        self.send("k");
        let chance = [0.0, 0.05, 0.5, 0.5, 0.95, 1.0][random.random_range(0..6)];
        for (word, new) in torn.words.iter_mut().zip(after.words).filter(|(old, new)| *old != new) {
            let reached = (0..32).fold(0, |bits, bit| bits | u32::from(random.random_bool(chance)) << bit);
            *word = *word & !reached | new & reached;
        }
        (torn, if watches[0].contains(&format!("{ERASE_PAGE:x}")) { "erase" } else { "write" })
    }
}
