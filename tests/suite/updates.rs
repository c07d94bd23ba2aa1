//! Updates, trials and signatures, on the device's own code at the end of a bad radio link.

use agent_core::{
    Action, Config, Error, Mask,
    format::{POLICY, envelope::HEADER_BYTES},
    limits::MAX_TRIAL_WAKES,
    link::{self, Area, MAX_REPLY_BYTES, PROTOCOL, Practice, Reply, Request},
    signature::Key,
    storage::{Ending, Slot, Standing},
    table::Next,
};
use fieldq_tests::{
    networks::{Benchmark, SHAPES},
    nor::{PAGE_BYTES, read},
    programs::Desk,
    radio::{Shared, answering},
    tables::{step, table},
};
use host_core::{
    fleet::{Update, keys, pull, update},
    play::board_decider,
    policy::{PolicyFile, seal},
    practice::{Length, World, practice},
    simulator::{Setup, Simulator, Source},
};
use host_link::Board;

const CONFIG: Config = Config { snapshot_seconds: 0, ..Config::new("node", 1) };

fn node_with(file: &PolicyFile, config: Config) -> Shared {
    let node = Shared::new(120, 2048, config);
    update(&mut node.connect(0.0, 0), file, Update::default(), &mut |_| ()).unwrap();
    node
}

fn learn(node: &Shared, steps: std::ops::Range<u32>) {
    steps.for_each(|number| _ = node.wake(|device| step(device, number, 24)).unwrap());
}

/// The running policy's file and state.
fn contents(node: &Shared) -> [Vec<u32>; 2] {
    node.wake(|device| [Area::Policy, Area::State].map(|area| read(device, area, 0)))
}

fn standings(node: &Shared) -> [(u32, Standing); 2] {
    node.wake(|device| device.slots().map(|slot| (slot.sequence, slot.standing)))
}

fn decay_policy(node: &Shared) {
    let file = contents(node)[0].clone();
    let place = node.0.borrow().nor.words.windows(file.len()).position(|words| words == file).unwrap();
    node.0.borrow_mut().nor.words[place + 30] ^= 4;
}

/// Goes past the host's own checks.
fn force(node: &Shared, bytes: &[u8], trial: u32) -> Result<(), Error> {
    let mut board = node.connect(0.1, 1);
    let sent = board.stage(bytes, drop).and_then(|install| board.activate(install, trial, false));
    sent.map_err(|error| error.downcast().unwrap())
}

#[test]
fn an_update_arrives_whole_in_small_packets_of_which_a_tenth_are_dropped_and_a_tenth_damaged() {
    let (desk, file) = (Desk::default(), Benchmark::new(SHAPES[0]).policy);
    for seed in 0..10 {
        let node = node_with(&table(24, 0), CONFIG);
        learn(&node, 0..20);
        let mut board = node.connect(0.1, seed);
        let [old, _] = board.slots().unwrap();
        let learned = pull(&mut board, old, &mut |_| ()).unwrap();
        let folder = desk.path("kept");
        let how = Update { changes_interface: true, keep: Some(&folder), trial: None };
        node.0.borrow_mut().packets = 0;
        let updated = update(&mut board, &file, how, &mut |_| ()).unwrap();
        assert!(node.0.borrow().packets > 5 * file.bytes().len() / 4 / 32);
        assert_eq!(bytemuck::cast_slice::<_, u8>(&contents(&node)[0]), file.bytes());
        assert_eq!(standings(&node), [(0, Standing::Confirmed); 2]);
        assert!(PolicyFile::read(&updated.kept[0]).unwrap() == learned && learned.policy().steps() == 16);
    }
}

#[test]
fn a_transfer_resumes_after_the_link_or_the_power_has_failed() {
    let file = Benchmark::new(SHAPES[0]).policy;
    let (bytes, node) = (file.bytes().len(), Shared::new(120, 2048, CONFIG));
    node.0.borrow_mut().last_packet = 40;
    let send = || update(&mut node.connect(0.0, 0), &file, Update::default(), &mut |_| ());
    send().unwrap_err();
    let Standing::Arriving(received @ 500..) = standings(&node)[1].1 else { panic!() };
    // These bytes are written, and then the power fails before they are noted.
    node.boot(|device| device.receive(received, &file.bytes()[received as usize..][..32])).unwrap();
    node.0.borrow_mut().last_packet = usize::MAX;
    assert_eq!(send().unwrap().sent_bytes, bytes - received as usize / 256 * 256);
    assert_eq!(bytemuck::cast_slice::<_, u8>(&contents(&node)[0]), file.bytes());
    assert_eq!(send().unwrap().sent_bytes, 0);
}

#[test]
fn a_damaged_oversized_or_mismatched_policy_leaves_the_running_one_in_place() {
    let node = node_with(&table(24, 0), CONFIG);
    learn(&node, 0..20);
    let (before, good) = (contents(&node), table(24, 1).bytes().to_vec());
    let mut damaged = good.clone();
    *damaged.last_mut().unwrap() ^= 1;
    let refusal = |bytes: &[u8]| {
        let error = force(&node, bytes, 5).unwrap_err();
        assert!(contents(&node) == before, "{error}");
        error
    };
    assert_eq!(refusal(&damaged), Error::Damaged);
    assert!(matches!(refusal(&good[..200]), Error::Truncated { found: 200, .. }));
    assert_eq!(refusal(&[7; 64]), Error::WrongMagic);
    assert_eq!(refusal(&seal(POLICY, &damaged[HEADER_BYTES..])), Error::RolledBack(Ending::Failed));
    assert!(matches!(refusal(table(25, 1).bytes()), Error::WrongFingerprint { .. }));
    assert!(matches!(refusal(table(4000, 1).bytes()), Error::FlashTooSmall { given: 13_568, .. }));

    let fingerprint = node.wake(|device| device.slots()[0].fingerprint);
    let activate = |file: PolicyFile| {
        let mut board = node.connect(0.1, 2);
        let install = board.stage(file.bytes(), drop).unwrap();
        board.activate(install, 1, true).unwrap_err().downcast::<Error>().unwrap()
    };
    assert!(matches!(activate(table(200, 1)), Error::RamTooSmall { given: 2048, .. }));
    node.0.borrow_mut().ram_bytes = 8192;
    assert!(matches!(activate(table(300, 1)), Error::FlashTooSmall { .. }));
    // No host overrules the firmware's own fingerprint.
    node.0.borrow_mut().config.fingerprint = Some(fingerprint);
    assert!(matches!(activate(table(25, 1)), Error::WrongFingerprint { .. }));
    assert!(contents(&node) == before);
}

#[test]
fn a_trial_lasts_its_decisions_through_sleep_and_then_rolls_back_with_all_that_was_learned() {
    let node = node_with(&table(24, 0), CONFIG);
    learn(&node, 0..20);
    let before = contents(&node);
    force(&node, table(24, 1).bytes(), 3).unwrap();
    assert_eq!(force(&node, table(24, 2).bytes(), 3), Err(Error::OnTrial));
    learn(&node, 0..3);
    assert_eq!(standings(&node), [(1, Standing::OnTrial(0)), (0, Standing::Confirmed)]);
    let expired = node.0.borrow().nor.clone();
    node.wake(|device| device.decide(&[0.0], Mask::ALL)).unwrap();
    assert_eq!(standings(&node), [(0, Standing::Confirmed), (1, Standing::RolledBack(Ending::Unconfirmed))]);
    assert!(contents(&node) == before);

    // A reward goes to the policy that earned it, and the next action comes from the old one.
    node.0.borrow_mut().nor = expired.clone();
    assert!(node.wake(|device| device.advance(1.0, Next::Continues(&[0.0], Mask::ALL))).unwrap().is_some());
    assert_eq!(node.connect(0.0, 0).status().unwrap().health.learned_steps, [16, 3]);
    assert!(node.wake(|device| device.waits()));

    node.0.borrow_mut().nor = expired;
    node.wake(|device| device.confirm()).unwrap();
    learn(&node, 3..20);
    assert_eq!(standings(&node), [(1, Standing::Confirmed), (0, Standing::Confirmed)]);
    node.wake(|device| device.roll_back()).unwrap();
    assert!(contents(&node) == before);
    assert_eq!(node.wake(|device| device.roll_back()), Err(Error::NoFallback));
}

#[test]
fn a_crash_on_trial_rolls_back_and_one_after_confirmation_does_not() {
    for sleeps_between in [false, true] {
        let node = node_with(&table(24, 0), CONFIG);
        force(&node, table(24, 1).bytes(), 100).unwrap();
        node.boot(|device| {
            step(device, 0, 24)
                .and_then(|_| if sleeps_between { device.sleep(0) } else { device.save(0) })
                .unwrap();
            step(device, 1, 24).unwrap();
        });
        assert_eq!(standings(&node), [(0, Standing::Confirmed), (1, Standing::RolledBack(Ending::Crashed))]);
        force(&node, table(24, 2).bytes(), 100).unwrap();
        node.boot(|device| device.confirm().and_then(|()| step(device, 0, 24))).unwrap();
        assert_eq!(standings(&node)[0], (2, Standing::Confirmed));
    }
}

#[test]
fn a_policy_that_decays_in_flash_gives_way_to_the_one_before() {
    let node = node_with(&table(24, 0), CONFIG);
    update(&mut node.connect(0.0, 0), &table(24, 1), Update::default(), &mut |_| ()).unwrap();
    decay_policy(&node);
    assert_eq!(standings(&node), [(0, Standing::Confirmed), (1, Standing::RolledBack(Ending::Failed))]);
}

#[test]
fn firmware_that_suits_neither_policy_leaves_the_newer_in_place() {
    let node = node_with(&table(24, 0), CONFIG);
    update(&mut node.connect(0.0, 0), &table(24, 1), Update::default(), &mut |_| ()).unwrap();
    node.0.borrow_mut().config.fingerprint = Some(1);
    assert!(matches!(node.wake(|device| device.confirm()), Err(Error::WrongFingerprint { .. })));
    assert_eq!(standings(&node), [(1, Standing::Confirmed), (0, Standing::Confirmed)]);
}

#[test]
fn no_bit_that_decays_in_the_ledger_changes_what_it_says() {
    let node = node_with(&table(24, 0), CONFIG);
    update(&mut node.connect(0.0, 0), &table(24, 1), Update::default(), &mut |_| ()).unwrap();
    // The bank of the first policy now holds one that was never checked.
    node.connect(0.0, 0).stage(table(24, 2).bytes(), drop).unwrap();
    let (slots, sound) = (node.wake(|device| device.slots()), node.0.borrow().nor.clone());
    for word in 0..PAGE_BYTES {
        let mut nor = sound.clone();
        nor.words[word] ^= 1 << (word % 32);
        assert_eq!(nor.boot(&CONFIG, 2048, |device| device.slots()), slots, "word {word}");
    }
}

#[test]
fn a_late_part_of_an_earlier_transfer_is_refused() {
    let node = node_with(&table(24, 0), CONFIG);
    node.boot(|device| {
        [2, 3].into_iter().for_each(|install| _ = device.begin(install, 64, install).unwrap());
        let mut write =
            |install| device.answer(Request::Write { install, offset: 0, bytes: &[7; 32] }, &mut []);
        assert_eq!([write(2), write(3)], [Err(Error::Stale), Ok(Reply::Received(32))]);
    });
}

#[test]
fn a_trial_that_nobody_ends_stops_wearing_the_ledger() {
    let node = node_with(&table(24, 0), CONFIG);
    force(&node, table(24, 1).bytes(), u32::MAX).unwrap();
    let wake = || node.wake(|device| device.decide(&[0.0], Mask::ALL).map(|_| device.slots()[0].sequence));
    let wakes = (0..).take_while(|_| wake() == Ok(1)).count() as u32;
    assert!(wakes.abs_diff(MAX_TRIAL_WAKES) < 3, "{wakes}");
    assert_eq!(standings(&node)[1], (1, Standing::RolledBack(Ending::Unconfirmed)));
}

#[test]
fn a_board_with_a_key_takes_only_what_that_has_signed_and_nothing_older() {
    let desk = Desk::default();
    let [key, _] = ["ours.key", "theirs.key"].map(|name| keys::generate(&desk.path(name)).unwrap().0);
    let signed = |name: &str, sequence| keys::sign(&table(24, 0), &desk.path(name), sequence).unwrap();
    let node = node_with(&signed("ours.key", 5), Config { key: Some(Key::new(key)), ..CONFIG });
    let before = contents(&node);
    assert_eq!(force(&node, table(24, 9).bytes(), 1), Err(Error::Unsigned));
    assert_eq!(force(&node, signed("theirs.key", 9).bytes(), 1), Err(Error::WrongSignature));
    assert_eq!(
        force(&node, signed("ours.key", 4).bytes(), 1),
        Err(Error::OldSequence { found: 4, lowest: 5 })
    );
    let moved = table(24, 9).with_signature(signed("ours.key", 9).bytes().last_chunk().unwrap()).unwrap();
    assert_eq!(force(&node, moved.bytes(), 1), Err(Error::WrongSignature));
    assert!(contents(&node) == before);

    // A trial does not raise the lowest number, and a confirmation does.
    force(&node, signed("ours.key", 7).bytes(), 1).unwrap();
    node.wake(|device| device.roll_back()).unwrap();
    force(&node, signed("ours.key", 6).bytes(), 1).unwrap();
    node.wake(|device| device.confirm()).unwrap();
    assert_eq!(node.wake(|device| device.roll_back()), Err(Error::OldSequence { found: 5, lowest: 6 }));
    // Nor does damage bring the old one back.
    decay_policy(&node);
    assert_eq!(node.wake(|device| device.decide(&[0.0], Mask::ALL)), Err(Error::Damaged));
}

#[test]
fn the_firmwares_own_policy_is_taken_once_and_again_only_when_it_changes() {
    let node = Shared::new(120, 2048, CONFIG);
    let provide =
        |file: &PolicyFile| node.wake(|device| device.provide(file.bytes()).map(|()| device.slots()[0]));
    let first = provide(&table(24, 1)).unwrap();
    assert_eq!((first.sequence, first.standing), (1, Standing::Confirmed));
    learn(&node, 0..20);
    let learned = contents(&node);
    assert_eq!((provide(&table(24, 1)), contents(&node)), (Ok(first), learned));

    // An update outlasts each boot of the same firmware, and keeps what it has learned under one that brings it too.
    update(&mut node.connect(0.0, 0), &table(24, 2), Update::default(), &mut |_| ()).unwrap();
    learn(&node, 0..20);
    let learned = contents(&node);
    for own in [1, 2] {
        assert_eq!((provide(&table(24, own)).unwrap().sequence, &contents(&node)), (2, &learned));
    }

    node.wake(|device| device.install(table(24, 3).bytes(), 100)).unwrap();
    let other = provide(&table(30, 4)).unwrap();
    assert_eq!((other.sequence, other.standing), (4, Standing::Confirmed));

    // One that is refused is said once, wears nothing, and leaves a later trial and its fallback alone.
    assert!(matches!(provide(&table(200, 5)), Err(Error::RamTooSmall { .. })));
    node.wake(|device| device.install(table(30, 6).bytes(), 100)).unwrap();
    assert_eq!(provide(&table(200, 5)).unwrap().standing, Standing::OnTrial(100));
    node.wake(|device| device.roll_back()).unwrap();
    assert_eq!(node.boot(|device| device.slots()[0]), other);
}

#[test]
fn a_whole_file_that_is_refused_writes_nothing() {
    let node = node_with(&table(24, 1), CONFIG);
    node.wake(|device| device.install(table(24, 2).bytes(), 1).and_then(|()| device.confirm())).unwrap();
    let slots = node.boot(|device| device.slots());
    for file in [&table(24, 3).bytes()[..64], table(25, 3).bytes()] {
        assert!(node.boot(|device| device.install(file, 1)).is_err());
    }
    assert_eq!(node.boot(|device| device.slots()), slots);

    let blank = Shared::new(120, 64, CONFIG);
    assert!(matches!(
        blank.wake(|device| device.provide(table(24, 1).bytes())),
        Err(Error::RamTooSmall { .. })
    ));
    assert_eq!(blank.boot(|device| device.next_install()), 1);
}

/// Why `work` fails with a board that gives these replies.
fn refusal<T: std::fmt::Debug>(
    reply: impl Fn(Request<'_>) -> Reply<'static> + 'static,
    work: impl FnOnce(&mut Board) -> anyhow::Result<T>,
) -> String {
    let mut patience = 0..1000;
    let board = answering(move |frame| {
        patience.next().expect("the host stops asking");
        let mut frame = frame.to_vec();
        let (id, request): (u8, _) = link::decode(&mut frame)?;
        let reply = match request {
            Request::Hello => Reply::Ready(PROTOCOL),
            Request::Seed(_) => Reply::Done,
            request => reply(request),
        };
        Ok(link::encode(&(id, reply), &mut [0; MAX_REPLY_BYTES])?.into())
    });
    work(&mut board.unwrap()).unwrap_err().to_string()
}

fn practise(board: &mut Board, is_on_chip: bool) -> anyhow::Result<()> {
    let mut world = match is_on_chip {
        true => World::Beside(agent_envs::Builtin::named("frozen-lake").unwrap()),
        false => World::Host(Simulator::open(&Source::Builtin("frozen-lake".into()), Setup::default())?),
    };
    practice(&table(16, 0), board, &mut world, Length { episodes: 1, steps: u64::MAX }, 0, &mut |_| ())
        .map(drop)
}

#[test]
fn a_reply_with_an_action_that_the_policy_lacks_is_refused() {
    for action in [Action::Index(2), Action::Controls([0.5].into())] {
        let decide =
            |board: &mut Board| board_decider(board, table(4, 0).interface())(&[0.0], Mask::ALL, true);
        assert!(refusal(move |_| Reply::Action(action.clone()), decide).contains("no such action"));
    }
    assert!(refusal(|_| Reply::Action(4.into()), |board| practise(board, false)).contains("no such action"));
}

#[test]
fn a_reply_that_blames_an_input_that_the_policy_lacks_is_passed_on() {
    let blame = Error::NotANumber { input: 1 };
    let decide = |board: &mut Board| {
        board.decide(&[0.0], Mask::ALL, true).map_err(|error| table(4, 0).interface().explain(error))
    };
    assert_eq!(refusal(move |_| Reply::Refused(blame), decide), blame.to_string());
}

#[test]
fn a_reply_that_goes_on_after_the_end_of_an_episode_is_refused() {
    assert!(
        refusal(|_| Reply::Action(1.into()), |board| practise(board, false)).contains("another question")
    );
}

#[test]
fn a_reply_of_practice_with_no_episode_is_refused() {
    let idle = |_: Request<'_>| Reply::Practiced(Practice::default());
    assert!(refusal(idle, |board| practise(board, true)).contains("no episode"));
}

#[test]
fn replies_with_q_values_without_end_are_refused() {
    let message = refusal(|_| Reply::QValues([0; 16].into()), |board| board.q_values(&[0.0]));
    assert!(message.contains("over 256 Q-values"));
}

#[test]
fn replies_that_keep_taking_a_transfer_back_are_refused() {
    let reply = |request: Request<'_>| match request {
        Request::Slot { .. } => Reply::Slot(Slot::default()),
        Request::Write { offset: 0, .. } => Reply::Received(32),
        _ => Reply::Received(0),
    };
    assert!(refusal(reply, |board| board.stage(&[0; 64], drop)).contains("takes no more"));
}

#[test]
fn a_reply_with_the_last_number_of_a_transfer_does_not_overflow() {
    let reply = |request: Request<'_>| match request {
        Request::Slot { .. } => Reply::Slot(Slot { install: u32::MAX, ..Slot::default() }),
        Request::Begin { install: u32::MAX, .. } => Reply::Refused(Error::OnTrial),
        _ => Reply::Done,
    };
    assert_eq!(refusal(reply, |board| board.stage(&[0; 64], drop)), Error::OnTrial.to_string());
}
