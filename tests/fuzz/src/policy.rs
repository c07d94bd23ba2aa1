//! Policy files, and the states of their agents.

use agent_core::{
    Agent, Error, Fixed, Fraction, Mask, Model, Part, Policy,
    adapt::CorrectionsSpec,
    format::{
        self, ModelSpec, POLICY, QUICK_CRC,
        envelope::{Format, HEADER_BYTES},
    },
    network::{Layout, NetworkPolicy},
};
use anyhow::{Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut, pod_collect_to_vec};
use host_core::{
    fleet::life,
    observations::JsonLines,
    offline::LogWriter,
    policy::{PolicyFile, seal, worst_cases},
    tabular::Binning,
};

use crate::input::{MARK, Script, any_script, parts};

/// A policy states its RAM, and the format allows far more than a board has.
const MOST_RAM: usize = 1 << 18;

/// A policy, a script, and what follows the policy. Unless that starts with `F`, it is the body of a growth.
pub fn file(input: &[u8]) {
    let mut parts = parts(input);
    let [file, script, trailer] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let Some(mut bytes) = mended(file) else { return };
    let words: Vec<u32> = pod_collect_to_vec(&bytes);
    if let Ok(policy) = NetworkPolicy::load(cast_slice(&words)) {
        let (mut ram, mut script) = (vec![0_u32; policy.ram_bytes().div_ceil(4)], Script(script));
        if let Ok(mut inference) = policy.start(cast_slice_mut(&mut ram)) {
            let readings: Vec<_> =
                (0..script.byte() % 16).map(|_| Fixed::<8>(script.word() as i32)).collect();
            _ = inference.decide(&readings, Mask::ALL);
        }
    }
    match trailer {
        [] => (),
        [b'F', ..] => bytes.extend(trailer),
        body => bytes.extend(seal(Format { magic: *b"FQG\x1a", version: 1 }, body)),
    }
    let Ok(file) = PolicyFile::from_bytes(&bytes) else { return };
    live(&file, &[], script);
    show(&file);
    _ = (file.growth(), file.with_sequence(1), file.sent_to(true), file.with_corrections_learned(&[], 0));
    _ = file.repacked(Layout::Rows).and_then(|rows| rows.is_same_policy(&file));
    // These two take as long as a hundred other inputs.
    if QUICK_CRC.checksum(input).is_multiple_of(256) {
        _ = (worst_cases(&file), life::of(&file, None));
    }
}

pub fn file_seed(file: &PolicyFile) -> Result<Vec<u8>> {
    ensure!(file.bytes().len() < 4000);
    let (policy, trailer) = file.bytes().split_at(file.policy().file_bytes());
    let trailer = if file.growth().is_some() { &trailer[HEADER_BYTES..] } else { trailer };
    Ok([policy, &any_script(), trailer].join(MARK))
}

/// A policy, a script, and a state.
pub fn state(input: &[u8]) {
    let mut parts = parts(input);
    let [file, script, state] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let Some(file) = mended(file).and_then(|bytes| PolicyFile::from_bytes(&bytes).ok()) else { return };
    let mut state = pod_collect_to_vec(state);
    state.resize(file.state_words(), 0);
    _ = file.after(&state);
    live(&file, &state, script);
}

pub fn state_seed(file: &PolicyFile) -> Result<Vec<u8>> {
    ensure!(file.bytes().len() + 4 * file.state_words() < 4000);
    Ok([file.board_bytes(), &any_script(), cast_slice(&live(file, &[], &any_script()))].join(MARK))
}

/// The file with its header, padding, length of data and known answers put right, as far as it loads.
pub fn mended(file: &[u8]) -> Option<Vec<u8>> {
    type Front<'a> = (u32, format::Interface<'a>, Fraction, ModelSpec<'a>, Option<CorrectionsSpec>, u8);
    let body = file.get(HEADER_BYTES..)?;
    let Ok((_, rest)) = postcard::take_from_bytes::<Front<'_>>(body) else { return Some(seal(POLICY, body)) };
    let Ok((_, data)) = postcard::take_from_bytes::<(&[u8], u32)>(rest) else {
        return Some(seal(POLICY, body));
    };
    let (front, words) = (&body[..body.len() - rest.len()], data.len() / 4);
    // A mutation that changes a shape hardly ever changes the length of the data to match.
    for words in (0..17).filter_map(|step| words.checked_add_signed(if step < 9 { step } else { 8 - step })) {
        let length = postcard::to_allocvec(&(4 * words)).ok()?;
        let padding = (3 - (front.len() + length.len()) % 4) as u8;
        let mut body = [front, &[padding, 0, 0, 0][..=padding.into()], &length].concat();
        body.extend(data.iter().chain(std::iter::repeat(&0)).take(4 * words));
        let aligned: Vec<u32> = pod_collect_to_vec(&seal(POLICY, &body));
        match Policy::load(cast_slice(&aligned)) {
            Err(Error::Malformed(Part::Body)) => continue,
            Ok(policy) if policy.ram_bytes() > MOST_RAM => return None,
            Ok(policy) => _ = answer(&policy, &mut body),
            Err(_) => (),
        }
        return Some(seal(POLICY, &body));
    }
    Some(seal(POLICY, body)).filter(|file| {
        !Policy::load(cast_slice(&pod_collect_to_vec::<_, u32>(file)))
            .is_ok_and(|own| own.ram_bytes() > MOST_RAM)
    })
}

/// Writes into `body` the answers that the same policy gives when it has none to pass.
fn answer(policy: &Policy<'_>, body: &mut [u8]) -> Result<()> {
    let (size, data) = (4 * (policy.inputs() + 1), policy.body().data);
    let all = size * usize::from(policy.body().known_answers);
    let first = body.len() - all;
    let mut bare = format::Body {
        known_answers: 0,
        data: &data[..data.len() - all],
        padding: &[],
        ..policy.body().clone()
    };
    bare.padding = &[0; 3][..postcard::to_allocvec(&bare)?.len().wrapping_neg() % 4];
    PolicyFile::from_bytes(&seal(POLICY, &postcard::to_allocvec(&bare)?))?.with_agent(|agent| {
        for ((observation, _), place) in policy.known_answers().zip(body[first..].chunks_mut(size)) {
            place[size - 4..].copy_from_slice(&agent.digest(observation)?.to_le_bytes());
        }
        Ok(())
    })
}

/// Has an agent act and learn from this `state` on, and the host read the state that it ends in.
fn live(file: &PolicyFile, state: &[u32], script: &[u8]) -> Vec<u32> {
    let (interface, json, mut script) = (file.interface(), JsonLines::new(&file.policy()), Script(script));
    let live = |agent: &mut Agent<'_>| {
        agent.with_state(|own| own.set(0, state));
        for _ in 0..script.0.len().min(256) / 4 {
            let (deed, step) = (script.byte() % 16, script.step(&interface));
            let result = match deed {
                0 => agent.decide(&step.observation, step.mask()).map(|action| drop(json.action(&action))),
                1 => agent.q_values(&step.observation).map(|values| _ = values.real().count()),
                2 => agent.learn(step.reward, step.next()),
                _ => match agent.advance(step.reward, step.next()) {
                    Err(Error::NoPendingAction) => agent.explore(&step.observation, step.mask()).map(Some),
                    result => result,
                }
                .map(|action| {
                    assert!(action.is_none_or(|own| own < interface.actions() && step.mask().allows(own)))
                }),
            };
            if let Err(error) = result {
                interface.explain(error.into());
            }
        }
        Ok(agent.with_state(|state| state.from(0).collect()))
    };
    let state: Vec<u32> = file.with_agent(live).unwrap();
    _ = file.after(&state);
    state
}

/// What `inspect`, `act` and `pull` make of a file.
fn show(file: &PolicyFile) {
    let (policy, interface) = (file.policy(), file.interface());
    _ = (interface.check_limits(), interface.check_matches(&interface), interface.find_input("0"));
    _ = (LogWriter::new(&interface), file.gamma(), file.table_values());
    let json = JsonLines::new(&policy);
    for line in ["0", "[0, 1]", "[[0], 1], [1, 0]", "{a: 1}"] {
        _ = json.parse(line);
    }
    if let Model::Table(table) = policy.model() {
        let binning = Binning::of(table);
        if let (Ok(label), 1) = (binning.labeller(&interface), table.shape().tilings) {
            (0..table.shape().rows.min(20)).map(label).for_each(drop);
        }
    }
}
