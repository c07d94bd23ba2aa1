//! The host's end of the link. The first part of an input says what it asks, and the others are the replies.

use std::{cell::RefCell, rc::Rc, sync::LazyLock};

use agent_core::{
    Mask,
    format::QUICK_CRC,
    link::{self, Practice, Reply, Request},
};
use agent_envs::Builtin;
use anyhow::{Context, Result, ensure};
use fieldq_tests::{radio::answering, tables::table};
use host_core::{
    fleet,
    observations::JsonLines,
    play::board_decider,
    policy::PolicyFile,
    practice::{Length, World, practice},
    simulator::{Setup, Simulator, Source},
};
use host_link::Board;

use crate::{
    board::Node,
    input::{MARK, parts},
    onnx::FOLDER,
};

/// Far more than any errand takes. Only reading goes on for as long as the board has said.
const MOST_REQUESTS: usize = 3000;
const MOST_READS: usize = 200;
const ERRANDS: u8 = 8;

static FILE: LazyLock<PolicyFile> = LazyLock::new(|| table(20, 1));

/// The frame of any message. It is cut to 249 bytes, so that COBS need only replace its zeros.
pub fn frame(message: &[u8]) -> Vec<u8> {
    let message = &message[..message.len().min(249)];
    let checked = [message, &QUICK_CRC.checksum(message).to_le_bytes()].concat();
    checked.split(|&byte| byte == 0).flat_map(|run| [&[run.len() as u8 + 1], run].concat()).collect()
}

pub fn run(input: &[u8]) {
    let mut parts = parts(input);
    let Some(&[errand, period, ..]) = parts.next() else { return };
    let replies: Vec<Vec<u8>> = parts.map(Vec::from).collect();
    // The last few come again and again.
    let last = replies[replies.len().saturating_sub(period.into())..].to_vec();
    let (mut replies, mut requests, mut reads) = (replies.into_iter().chain(last.into_iter().cycle()), 0, 0);
    let board = answering(move |request| {
        let mut request = request.to_vec();
        let (id, request): (u8, Request<'_>) = link::decode(&mut request)?;
        (requests, reads) = (requests + 1, reads + usize::from(matches!(request, Request::Read { .. })));
        assert!(requests < MOST_REQUESTS, "the host never stops asking: {request:?}");
        ensure!(reads < MOST_READS);
        Ok(match replies.next().unwrap_or_default()[..] {
            [255, ref raw @ ..] => raw.into(),
            [254, ref message @ ..] => frame(message),
            ref reply => frame(&[&[id], reply].concat()),
        })
    });
    _ = board.and_then(|mut board| ask(&mut board, errand)).map_err(|error| format!("{error:#}"));
}

fn ask(board: &mut Board, errand: u8) -> Result<()> {
    let (progress, file, folder) = (&mut |_| (), &*FILE, FOLDER.path());
    match errand % ERRANDS {
        0 => {
            let how = fleet::Update { trial: None, changes_interface: true, keep: Some(folder) };
            fleet::update(board, file, how, progress).map(drop)
        }
        1 => board.slots().and_then(|[running, _]| fleet::pull(board, running, progress)).map(drop),
        2 => board
            .status()
            .and_then(|status| {
                fleet::pull_into(
                    board,
                    (&status, status.slots[0]),
                    [None, Some(&folder.join("log"))],
                    progress,
                )
            })
            .map(drop),
        3 => fleet::confirm(board).and_then(|()| fleet::roll_back(board)),
        4 => fleet::require_running(board, file, progress).map(drop),
        5 => {
            let action = board_decider(board, file.interface())(&[0.0], Mask::ALL, true);
            let action = action.map_err(|error| file.interface().explain(error))?;
            JsonLines::new(&file.policy()).action(&action);
            Ok(())
        }
        6 => board.q_values(&[0.0]).map(drop),
        _ => {
            let mut world = match errand & ERRANDS {
                0 => World::Beside(Builtin::named("frozen-lake").context("it is built in")?),
                _ => World::Host(Simulator::open(&Source::Builtin("frozen-lake".into()), Setup::default())?),
            };
            practice(file, board, &mut world, Length { episodes: 2, steps: u64::MAX }, 0, progress).map(drop)
        }
    }
}

/// What a board with this policy replies in one of the errands.
pub fn seed(file: &PolicyFile) -> Result<Vec<u8>> {
    let (mut node, errand) = (Node::after(file)?, (file.identity() >> 8) as u8 % (2 * ERRANDS));
    let parts = Rc::new(RefCell::new(vec![vec![errand, 1]]));
    let heard = parts.clone();
    let mut board = answering(move |request| {
        let reply = node.answer(request)?;
        heard.borrow_mut().push(link::unwrap(&mut reply.clone())?[1..].into());
        Ok(reply)
    })?;
    _ = ask(&mut board, errand);
    // Our firmware's own replies, which a device lacks.
    if errand % ERRANDS >= 5 {
        let own = match errand % ERRANDS {
            5 => vec![Reply::Action(1.into())],
            6 => vec![Reply::QValues([1; 16].into()), Reply::QValues([1].into())],
            _ if errand < ERRANDS => {
                vec![Reply::Done, Reply::Practiced(Practice { episodes: 1, steps: 9, reward: 1.0 })]
            }
            _ => vec![Reply::Done, Reply::Action(1.into()), Reply::Done],
        };
        parts.borrow_mut().splice(2.., own.iter().flat_map(postcard::to_allocvec));
    }
    Ok(parts.take().join(MARK))
}
