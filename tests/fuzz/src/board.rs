//! A device on any flash, and at the end of any link.
//!
//! The first part of an input chooses the board. The first byte of each other part says what it is.

use std::{cell::RefCell, rc::Rc};

use agent_core::{
    Config, Device, Error,
    format::QUICK_CRC,
    link::{self, Area, MAX_REPLY_BYTES, PACKET_BYTES, Reply, Request},
    signature::Key,
    storage::{Memory, log},
};
use anyhow::{Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use fieldq_tests::radio::answering;
use host_core::{fleet, interface::Interface, offline::LogWriter, policy::PolicyFile};

use crate::{
    input::{MARK, Script, any_script, parts},
    policy::mended,
    replies::frame,
};

const PAGES: usize = 64;
const PAGE_WORDS: usize = 64;
const LEDGER_SALT: u32 = u32::from_le_bytes(*b"FQB\x01");

/// A script of decisions, saves and boots.
const DEEDS: u8 = 0;
/// A message, which gets its CRC.
const MESSAGE: u8 = 1;
/// A frame as it is.
const FRAME: u8 = 2;
/// A policy to mend and install.
const FILE: u8 = 3;
/// The place of a page, the salt to mend it with unless that is 0, and its words.
const PAGE: u8 = 4;

pub struct Node {
    flash: Vec<u32>,
    write_bytes: u32,
    config: Config,
}

impl Node {
    pub fn new(kind: u8) -> Self {
        let config = Config {
            snapshot_seconds: 100,
            is_sole: kind & 16 != 0,
            key: (kind >= 240).then_some(Key::new([9; 32])),
            ..Config::new("fuzz", 1)
        };
        Self { flash: vec![u32::MAX; PAGES * PAGE_WORDS], write_bytes: 4 << (kind % 4), config }
    }

    /// One that has learned with `file`, and has logged that.
    pub fn after(file: &PolicyFile) -> Result<Self> {
        let mut node = Self::new(file.identity() as u8 % 4);
        for _ in 0..=file.identity() / 4 % 2 {
            node.boot(|device| device.install(file.board_bytes(), 9).and_then(|()| device.confirm()))??;
            node.live(&mut Script(&any_script()));
        }
        Ok(node)
    }

    pub fn boot<T>(&mut self, work: impl FnOnce(&mut Device<'_>) -> T) -> Result<T, Error> {
        let (mut flash, mut ram) =
            (Memory::new(&mut self.flash, 4 * PAGE_WORDS as u32, self.write_bytes), [0_u32; 2048]);
        Ok(work(&mut Device::start(&mut flash, cast_slice_mut(&mut ram), &self.config)?))
    }

    /// Wakes for one request.
    pub fn answer(&mut self, request: &[u8]) -> Result<Vec<u8>> {
        Ok(self.boot(|device| {
            let reply = device.serve(&mut request.to_vec(), &mut [0; MAX_REPLY_BYTES]).to_vec();
            device.sleep(0).map(|_| reply)
        })??)
    }

    fn live(&mut self, script: &mut Script<'_>) {
        _ = self.boot(|device| deeds(device, script));
    }

    fn write(&mut self, mut page: Script<'_>) {
        let (place, salt) = (usize::from(page.byte()) % PAGES, page.word());
        let words = &mut self.flash[place * PAGE_WORDS..][..PAGE_WORDS];
        cast_slice_mut(words).iter_mut().zip(page.0).for_each(|(own, &byte): (&mut u8, _)| *own = byte);
        if salt == 0 {
            return;
        }
        words[3] = checksum(salt, &words[..3]);
        let unit = self.write_bytes as usize / 4;
        let (mut start, mut at) = (unit.max(4), unit.max(4));
        while at + 1 < PAGE_WORDS {
            let length = words[at] as usize % 1024;
            at += 1 + length;
            if length == 0 {
                words[at] = checksum(salt, &words[start..at]);
                at = (at + 1).next_multiple_of(unit);
                start = at;
            }
        }
    }
}

fn checksum(salt: u32, words: &[u32]) -> u32 {
    let mut digest = QUICK_CRC.digest_with_initial(salt);
    digest.update(cast_slice(words));
    digest.finalize()
}

pub fn flash(input: &[u8]) {
    run(input, true);
}

pub fn requests(input: &[u8]) {
    run(input, false);
}

fn run(input: &[u8], has_pages: bool) {
    let mut parts = parts(input).filter_map(|part| part.split_first());
    let mut node = Node::new(parts.next().map_or(0, |(&kind, _)| kind));
    let (pages, parts): (Vec<_>, Vec<_>) = parts.partition(|&(&kind, _)| kind == PAGE);
    pages.into_iter().filter(|_| has_pages).for_each(|(_, page)| node.write(Script(page)));
    // Any other kind of part is a power cut.
    for waking in parts.split(|&(&kind, _)| kind > PAGE).take(8) {
        _ = node.boot(|device| {
            for &(&kind, bytes) in waking {
                match kind {
                    DEEDS => deeds(device, &mut Script(bytes)),
                    MESSAGE => serve(device, frame(bytes)),
                    FRAME => serve(device, bytes.into()),
                    _ => _ = mended(bytes).map(|file| device.install(&file, 5)),
                }
                let runs = device.with_agent(|_, _| Ok(())).is_ok();
                assert!(!runs || device.policy().is_ok(), "the policy was overwritten while it ran");
            }
        });
    }
    _ = node.boot(pull);
}

fn serve(device: &mut Device<'_>, mut frame: Vec<u8>) {
    let is_request = link::decode::<(u8, Request<'_>)>(&mut frame.clone()).is_ok();
    let mut reply = match frame.len() % 2 {
        0 => device.serve(&mut frame, &mut [0; PACKET_BYTES]).to_vec(),
        _ => device.serve(&mut frame, &mut [0; MAX_REPLY_BYTES]).to_vec(),
    };
    assert_eq!(link::decode::<(u8, Reply<'_>)>(&mut reply).is_ok(), is_request);
}

fn deeds(device: &mut Device<'_>, script: &mut Script<'_>) {
    let Ok(interface) = device.policy().map(|own| Interface::of_policy(&own)) else {
        return;
    };
    device.set_logging(true);
    for now in 0..script.0.len().min(256) as u32 / 4 {
        let (deed, step) = (script.byte(), script.step(&interface));
        _ = match deed {
            250 => device.confirm(),
            251 => device.roll_back(),
            _ if deed % 8 == 0 => device.save(now * u32::from(deed)).map(drop),
            _ if deed % 16 == 1 => device.sleep(now).map(drop),
            _ if deed % 16 == 2 => device.decide(&step.observation, step.mask()).map(drop),
            _ if device.waits() => device.advance(step.reward, step.next()).map(drop),
            _ => device.explore(&step.observation, step.mask()).map(drop),
        };
    }
}

/// What a host makes of both slots and the log, with no link between.
fn pull(device: &mut Device<'_>) -> Result<()> {
    let Reply::About(about) = device.answer(Request::About, &mut [])? else { unreachable!("that was asked") };
    device.answer(Request::Health, &mut [])?;
    for slot in device.slots() {
        let mut read = |area| {
            let (mut words, mut room) = (Vec::<u32>::new(), [0; 255]);
            while let request =
                (Request::Read { area, install: slot.install, word: words.len() as u32, words: 255 })
                && let Ok(Reply::Bytes(bytes @ [_, ..])) = device.answer(request, &mut room)
            {
                words.extend(cast_slice(bytes));
            }
            words
        };
        let file = PolicyFile::from_bytes(cast_slice(&read(Area::Policy)))?;
        _ = file.after(&read(Area::State));
        let (interface, words) = (file.interface(), read(Area::Log));
        let mut writer = LogWriter::new(&interface)?;
        log::read(&words, about.geometry, (slot.fingerprint, interface.inputs.len()), |row| {
            _ = writer.write(&row)
        })?;
    }
    Ok(())
}

pub fn flash_seed(file: &PolicyFile) -> Result<Vec<u8>> {
    let mut node = Node::after(file)?;
    let slots = node.boot(|device| device.slots())?;
    let install = slots[0].install + 1;
    if file.identity() & 8 == 0 {
        node.boot(|device| device.begin(install, 64, 0))??;
    }
    let salts = slots.map(|slot| checksum(LEDGER_SALT, &[slot.install, slot.crc]));
    let salts = [LEDGER_SALT, slots[0].fingerprint, salts[0], salts[1]];
    let mut parts = vec![vec![node.write_bytes.ilog2() as u8 - 2]];
    for (place, page) in (0..).zip(node.flash.chunks(PAGE_WORDS)) {
        let Some(last) = page.iter().rposition(|&word| word != u32::MAX) else { continue };
        let salt = salts.into_iter().find(|&salt| checksum(salt, &page[..3]) == page[3]).unwrap_or(0);
        parts.push([&[PAGE, place][..], &salt.to_le_bytes(), cast_slice(&page[..=last])].concat());
    }
    let write = (MESSAGE, 1_u8, Request::Write { install: install as u8, offset: 0, bytes: &[7; 32] });
    parts.push(postcard::to_allocvec(&write)?);
    parts.extend([[&[DEEDS], &any_script()[..80]].concat(), [&[FILE], file.board_bytes()].concat()]);
    Ok(parts.join(MARK))
}

/// What a host sends to update a board twice, to pull from it, and to roll it back.
pub fn requests_seed(file: &PolicyFile) -> Result<Vec<u8>> {
    ensure!(file.bytes().len() < 1500);
    let (mut node, parts) = (Node::new(0), Rc::new(RefCell::new(vec![vec![0]])));
    let heard = parts.clone();
    let mut board = answering(move |request| {
        heard.borrow_mut().push([&[MESSAGE], link::unwrap(&mut request.to_vec())?].concat());
        node.answer(request)
    })?;
    for trial in [None, Some(30)] {
        let file = file.with_sequence(trial.unwrap_or(0))?;
        fleet::update(&mut board, &file, fleet::Update { trial, ..Default::default() }, &mut |_| ())?;
        parts.borrow_mut().push([&[DEEDS], &any_script()[..60]].concat());
    }
    let [running, _] = board.slots()?;
    fleet::pull(&mut board, running, &mut |_| ())?;
    board.sleep().and_then(|()| fleet::roll_back(&mut board))?;
    let raw = [&[FRAME][..], &frame(&[1, 4])].concat();
    parts.borrow_mut().extend([vec![PAGE + 1], raw, [&[FILE], file.board_bytes()].concat()]);
    Ok(parts.take().join(MARK))
}
