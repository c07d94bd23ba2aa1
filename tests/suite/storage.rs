//! Checkpoints, the ledger and the log on simulated NOR flash.

use agent_core::{
    Config, Device, Error, Mask,
    format::QUICK_CRC,
    link::{Area, Reply, Request},
    storage::{Geometry, Saved, Standing, log},
    table::Next,
};
use agent_envs::{Builtin, Explorer};
use fieldq_tests::{
    networks::{Benchmark, seeded, to_file},
    nor::{Nor, PAGE_BYTES, Tear, read},
    programs::Desk,
    tables::{step, table},
};
use host_core::{
    adapt::{Options, add_corrections},
    policy::PolicyFile,
    settings::{AgentKind, Settings},
    simulator::{Setup, Simulator, Source},
};
use rand::RngExt;
use rayon::prelude::*;

use crate::tables::table_with;

const CONFIG: Config = Config { snapshot_seconds: 0, log_pages: Some(2), ..Config::new("test", 1) };
const RAM: usize = 64 << 10;

macro_rules! at_each_write_size {
    ($test:ident $arguments:tt) => {
        let tests: [&(dyn Fn() + Sync); 5] =
            [&|| $test::<1> $arguments, &|| $test::<4> $arguments, &|| $test::<8> $arguments, &|| $test::<16> $arguments, &|| $test::<32> $arguments];
        tests.par_iter().for_each(|test| test());
    };
}

fn with_policy<const WRITE: usize>(pages: usize, file: &PolicyFile) -> Nor<WRITE> {
    let mut nor = Nor::new(pages);
    nor.boot(&CONFIG, RAM, |device| device.install(file.bytes(), 1).and_then(|()| device.confirm())).unwrap();
    nor
}

fn seed(device: &mut Device<'_>, seed: u64) -> Result<(), Error> {
    device.with_agent(|agent, _| {
        agent.seed(seed);
        Ok(())
    })
}

/// What a board does in one waking.
#[derive(Clone)]
enum Deed {
    Learn(std::ops::Range<u32>),
    Update(PolicyFile),
    RollBack,
}

/// A life, and the policy and the state that a board must have before each of its deeds and after the last.
struct Life {
    states: u32,
    deeds: Vec<Deed>,
    truth: Vec<(Vec<u32>, Vec<u32>)>,
}

impl Life {
    /// The truth comes from agents in RAM, which know nothing of flash.
    fn new(states: u32, first: &PolicyFile, deeds: Vec<Deed>) -> Self {
        let state = |file: &PolicyFile, before: Option<&[u32]>, steps: std::ops::Range<u32>| {
            let state = file.with_agent(|agent| {
                before.into_iter().for_each(|before| agent.with_state(|state| state.set(2, before)));
                steps.for_each(|number| {
                    if number == 0 {
                        agent.seed(7);
                    }
                    step(agent, number, states).unwrap();
                });
                Ok(agent.with_state(|state| state.from(2).collect::<Vec<_>>()))
            });
            (bytemuck::pod_collect_to_vec(file.bytes()), state.unwrap())
        };
        let (mut truth, mut files, mut earlier) = (vec![state(first, None, 0..0)], vec![first], 0);
        for deed in &deeds {
            truth.push(match deed {
                Deed::Learn(steps) => {
                    state(files[files.len() - 1], Some(&truth[truth.len() - 1].1), steps.clone())
                }
                Deed::Update(file) => {
                    earlier = truth.len() - 1;
                    files.push(file);
                    state(file, None, 0..0)
                }
                Deed::RollBack => {
                    files.pop();
                    truth[earlier].clone()
                }
            });
        }
        Self { states, deeds, truth }
    }

    fn live<const WRITE: usize>(&self, nor: &mut Nor<WRITE>, deed: usize) -> Result<(), Error> {
        nor.boot(&CONFIG, 1024, |device| match &self.deeds[deed] {
            Deed::Learn(steps) => {
                for number in steps.clone() {
                    if number == 0 {
                        seed(device, 7)?;
                    }
                    step(device, number, self.states)?;
                }
                device.sleep(0).map(drop)
            }
            Deed::Update(file) => {
                if device.slots()[0].standing == Standing::Confirmed {
                    device.install(file.bytes(), 9)?;
                }
                device.confirm()
            }
            Deed::RollBack => device.roll_back(),
        })
    }

    /// Whether a board that boots now is before this deed, or after it. Anything else fails.
    fn next_deed<const WRITE: usize>(&self, nor: &Nor<WRITE>, deed: usize) -> usize {
        let (file, state, standing) = nor.clone().boot(&CONFIG, 1024, |device| {
            (read(device, Area::Policy, 0), read(device, Area::State, 0), device.slots()[0].standing)
        });
        // Until its first step, the random streams are those of the board's own seed.
        let is = |deed: usize| {
            let (own_file, own_state) = &self.truth[deed];
            let rest = if own_state[0] == 0 { 21 } else { 0 };
            file == *own_file && state[2] == own_state[0] && state[2 + rest..] == own_state[rest..]
        };
        assert!(is(deed) || is(deed + 1), "deed {deed} with writes of {WRITE} left neither state");
        deed + usize::from(is(deed + 1) && standing == Standing::Confirmed)
    }

    /// Cuts every operation from this deed on, and after each cut goes on with one cut less. Returns how many it made.
    fn cut_everywhere<const WRITE: usize>(
        &self,
        mut nor: Nor<WRITE>,
        first: usize,
        cuts: u32,
        tears: &[Tear],
    ) -> usize {
        let mut made = 0;
        for deed in first..self.deeds.len() {
            let mut whole = nor.clone();
            self.live(&mut whole, deed).unwrap();
            assert_eq!(self.next_deed(&whole, deed), deed + 1, "what was acknowledged is lost");
            for operation in 0..if cuts > 0 { whole.operations } else { 0 } {
                for &tear in tears {
                    let mut cut = nor.clone();
                    cut.cut = Some((operation, tear));
                    let is_acknowledged = self.live(&mut cut, deed).is_ok();
                    let next = self.next_deed(&cut, deed);
                    assert!(cut.reached(operation) && (next > deed || !is_acknowledged));
                    made += 1;
                    // After the second of two cuts, one more deed shows that the board can go on.
                    if cuts > 1 || tears.len() > 1 {
                        made += self.cut_everywhere(cut, next, cuts - 1, tears);
                    } else if next < self.deeds.len() {
                        self.live(&mut cut, next).unwrap();
                    }
                }
            }
            nor = whole;
        }
        made
    }
}

fn survives_every_cut<const WRITE: usize>(is_mirrored: bool) {
    let (states, first) = (24, table(24, 0));
    // Single steps fill the journal until it goes round its pages, and many at once take several pages.
    let mut deeds: Vec<Deed> = (0..45).map(|number| Deed::Learn(number..number + 1)).collect();
    deeds.extend([
        Deed::Learn(45..200),
        Deed::Learn(200..230),
        Deed::Update(table(24, 1)),
        Deed::Learn(0..5),
        Deed::RollBack,
    ]);
    deeds.extend([
        Deed::Learn(230..235),
        Deed::Update(table(24, 2)),
        Deed::Learn(0..10),
        Deed::Update(table(24, 3)),
    ]);
    let (life, mut nor) = (Life::new(states, &first, deeds), with_policy::<WRITE>(30, &first));
    nor.is_mirrored = is_mirrored;
    let cuts = life.cut_everywhere(nor.clone(), 0, 1, &[Tear::Before, Tear::Midway, Tear::After]);
    (0..life.deeds.len()).for_each(|deed| life.live(&mut nor, deed).unwrap());
    assert!(
        cuts > 20_000 / WRITE && nor.erases[8..18].iter().all(|&erases| erases >= 2),
        "{cuts} {:?}",
        nor.erases
    );
}

#[test]
fn every_single_cut_leaves_the_old_or_the_new_state() {
    at_each_write_size!(survives_every_cut(false));
    survives_every_cut::<16>(true);
}

fn survives_every_pair<const WRITE: usize>() {
    let first = table(2, 0);
    let mut deeds: Vec<Deed> = (0..5).map(|number| Deed::Learn(number..number + 1)).collect();
    deeds.push(Deed::Update(table(2, 1)));
    let life = Life::new(2, &first, deeds);
    let mut nor = with_policy::<WRITE>(14, &first);
    let cuts = life.cut_everywhere(nor.clone(), 0, 2, &[Tear::Midway]);
    let operations: usize =
        (0..6).map(|deed| life.live(&mut nor, deed).map(|()| nor.operations).unwrap()).sum();
    assert!(cuts > operations * operations / 2, "{cuts} of {operations}");
}

#[test]
fn every_pair_of_cuts_on_a_small_layout_does_too() {
    at_each_write_size!(survives_every_pair());
}

fn wears_evenly<const WRITE: usize>() {
    let mut nor = with_policy::<WRITE>(30, &table(24, 0));
    let mut kinds = [0; 3];
    for number in 0..3000 {
        let saved = nor.boot(&CONFIG, RAM, |device| {
            device.set_logging(true);
            step(device, number, 24).and_then(|_| device.sleep(0))
        });
        kinds[saved.unwrap() as usize] += 1;
        for ring in [4..6, 8..18] {
            let erases = &nor.erases[ring];
            assert!(erases.iter().max().unwrap() - erases.iter().min().unwrap() <= 1, "{:?}", nor.erases);
        }
    }
    assert!(
        nor.erases[9] > 80 && kinds[Saved::Journal as usize] > 8 * kinds[Saved::Snapshot as usize],
        "{kinds:?}"
    );
    // A policy's own pages are erased once, and sleeping with nothing on trial writes no ledger.
    assert!(nor.erases[..4].iter().all(|&erases| erases <= 2) && nor.erases[6..8] == [1, 1]);
    for _ in 0..40 {
        nor.boot(&CONFIG, RAM, |device| {
            device.install(table(24, 1).bytes(), 1).and_then(|()| device.confirm())
        })
        .unwrap();
    }
    assert!(nor.erases[0] > 10 && nor.erases[..4].iter().all(|erases| erases.abs_diff(nor.erases[0]) <= 1));
}

#[test]
fn with_no_cuts_the_pages_of_a_ring_wear_within_one_erase() {
    at_each_write_size!(wears_evenly());
}

fn reports_wear<const WRITE: usize>() {
    let mut nor = with_policy::<WRITE>(30, &table(24, 0));
    nor.endurance = 3;
    let state = |nor: &mut Nor<WRITE>| nor.boot(&CONFIG, RAM, |device| read(device, Area::State, 0));
    let mut last = state(&mut nor);
    let failure = (0..1000).find_map(|number| {
        let result = nor.boot(&CONFIG, RAM, |device| step(device, number, 24).and_then(|_| device.sleep(0)));
        result.inspect(|_| last = state(&mut nor)).err()
    });
    assert_eq!(failure, Some(Error::WornOut { offset: 8 * PAGE_BYTES as u32 }));
    assert!(state(&mut nor) == last && last[2] > 30);
    // The other bank is fresh.
    nor.boot(&CONFIG, RAM, |device| {
        device.install(table(24, 1).bytes(), 1).and_then(|()| device.confirm()).unwrap();
        assert_eq!(device.sleep(0), Ok(Saved::Snapshot));
    });
}

#[test]
fn a_worn_page_is_an_error_and_the_last_good_state_is_intact() {
    at_each_write_size!(reports_wear());
}

#[test]
fn a_bit_that_decays_costs_only_what_came_after_it_and_is_reported() {
    let mut nor = with_policy::<4>(60, &table(24, 0));
    let states: Vec<_> = (0..40)
        .map(|number| {
            nor.boot(&CONFIG, RAM, |device| step(device, number, 24).and_then(|_| device.sleep(0))).unwrap();
            nor.boot(&CONFIG, RAM, |device| read(device, Area::State, 0))
        })
        .collect();
    let (mut random, mut reported) = (seeded(1), 0);
    for word in (8..33).filter(|&page| nor.erases[page] > 0).flat_map(|page| page * 64..page * 64 + 64) {
        let mut decayed = nor.clone();
        decayed.words[word] ^= 1 << random.random_range(0..32);
        decayed.boot(&CONFIG, RAM, |device| {
            let (state, health) = (read(device, Area::State, 0), device.answer(Request::Health, &mut []));
            let place = states.iter().position(|own| *own == state).unwrap();
            // Damage to the newest page looks like a cut in it.
            let has_decayed = matches!(health, Ok(Reply::Health(health)) if health.has_decayed);
            assert!(has_decayed || place >= 35, "word {word} lost all after save {place} in silence");
            reported += usize::from(has_decayed);
            step(device, 0, 24).and_then(|_| device.sleep(0)).unwrap();
        });
        let has_decayed = decayed.boot(&CONFIG, RAM, |device| {
            device.answer(Request::Health, &mut []).map(|own| format!("{own:?}"))
        });
        assert!(has_decayed.unwrap().contains("has_decayed: false"));
    }
    assert!(reported > 100);
}

#[test]
fn snapshots_wait_for_their_time_and_the_journal_goes_on_until_it_is_full() {
    let (mut nor, config) =
        (with_policy::<4>(40, &table(24, 0)), Config { snapshot_seconds: 1000, ..CONFIG });
    let mut save = |number, now| {
        nor.boot(&config, RAM, |device| step(device, number, 24).and_then(|_| device.sleep(now)))
    };
    assert_eq!(save(0, 5000), Ok(Saved::Snapshot));
    let refused = (1..).find(|&number| save(number, 5400) != Ok(Saved::Journal)).unwrap();
    assert!(refused > 30);
    assert_eq!(save(refused, 5400), Err(Error::TooSoon { seconds: 600 }));
    assert_eq!(save(refused, 6000), Ok(Saved::Snapshot));
    assert_eq!(nor.boot(&config, RAM, |device| device.sleep(6000)), Ok(Saved::Nothing));
}

#[test]
fn a_state_of_many_windows_is_saved_by_its_changes() {
    let mut nor = with_policy::<8>(2000, &table(3000, 0));
    let mut last = Vec::new();
    for round in 0..60 {
        last = nor.boot(&CONFIG, RAM, |device| {
            assert!(round == 0 || read(device, Area::State, 0) == last);
            (40 * round..40 * round + 40).for_each(|number| _ = step(device, number, 3000).unwrap());
            assert_eq!(device.sleep(0).unwrap() == Saved::Snapshot, round == 0);
            read(device, Area::State, 0)
        });
        assert!(round == 0 || nor.operations < 100);
    }
}

/// Sleeps between every action and its reward.
struct Sleeper(Nor<4>, usize);

impl Sleeper {
    fn wake<T>(&mut self, work: impl FnOnce(&mut Device<'_>) -> Result<T, Error>) -> Result<T, Error> {
        self.0.boot(&CONFIG, self.1, |device| work(device).and_then(|result| device.sleep(0).map(|_| result)))
    }
}

impl Explorer for Sleeper {
    fn begin(&mut self, observation: &[f32], mask: Mask<'_>) -> Result<usize, Error> {
        self.wake(|device| device.explore(observation, mask))
    }

    fn advance(&mut self, reward: f32, next: Next<'_, &[f32]>) -> Result<Option<usize>, Error> {
        self.wake(|device| device.advance(reward, next))
    }
}

#[test]
fn a_board_that_sleeps_after_each_action_learns_what_one_that_never_stops_does() {
    let desk = Desk::default();
    let methods = [
        ("frozen-lake", "q-learning", ""),
        ("frozen-lake", "q-learning --number f32", "initial_value = 1"),
        (
            "frozen-lake",
            "sarsa",
            "epsilon_decay = 'linear'\nepsilon_steps = 1000\nstep_size_decay = 'exponential'",
        ),
        ("cliff-walking", "expected-sarsa", "temperature = 0.5"),
        ("cliff-walking", "double-q-learning", "step_size_decay = 'visits'"),
        ("cliff-walking", "prioritized-sweeping", "model_outcomes = 50\ncount_visits = true"),
        ("mountain-car", "n-step-sarsa --bins 5", "tilings = 4"),
        // An odd number of values that are half a word each, the last of which is learned.
        ("mountain-car", "q-learning --number q8.8 --bins 3", ""),
    ];
    let mut files = Vec::from(methods.map(|(task, agent, settings)| {
        desk.write("run.toml", format!("[table]\n{settings}"));
        desk.json(&format!("train {task} --agent {agent} --config run.toml --steps 0 --out run --overwrite"));
        (task, PolicyFile::read(&desk.path("run/policy.fqp")).unwrap())
    }));
    let mut network = Benchmark::new(("", 8, 8, 2)).integer;
    network.history = 2;
    to_file(&network, &[]).unwrap().write(&desk.path("network.fqp")).unwrap();
    desk.json("adapt network.fqp --env cartpole --always --size 1KiB --out adapting.fqp");
    files.push(("cartpole", PolicyFile::read(&desk.path("adapting.fqp")).unwrap()));

    for (task, file) in files {
        let mut task = Builtin::named(task).unwrap();
        let mut room = vec![0.0; file.policy().inputs()];
        let awake = file.with_agent(|agent| {
            agent.seed(3);
            let totals = agent_envs::practice(agent, task.environment(), &mut room, u32::MAX, 2000, 4)?;
            Ok((totals, agent.with_state(|state| state.from(2).collect::<Vec<_>>())))
        });
        let mut sleeper = Sleeper(with_policy(200, &file), file.policy().ram_bytes());
        sleeper.wake(|device| seed(device, 3)).unwrap();
        let totals =
            agent_envs::practice(&mut sleeper, task.environment(), &mut room, u32::MAX, 2000, 4).unwrap();
        let state = sleeper.wake(|device| Ok(read(device, Area::State, 0))).unwrap();
        assert!(
            awake.unwrap() == (totals, state[2..].to_vec()) && state[2] >= 2000,
            "{}",
            task.environment().spec().name
        );
        assert!(file.after(&state).unwrap().0.policy().body().data != file.policy().body().data);
    }
}

fn rewards_in_log<const WRITE: usize>(nor: &Nor<WRITE>) -> Vec<u32> {
    let geometry = Geometry { pages: 0, page_bytes: PAGE_BYTES as u32, write_bytes: WRITE as u32 };
    let (words, fingerprint) =
        nor.clone().boot(&CONFIG, RAM, |device| (read(device, Area::Log, 0), device.slots()[0].fingerprint));
    let mut rewards = Vec::new();
    log::read(&words, geometry, (fingerprint, 1), |row| {
        // Each reward is its step's number, which says where that step began and led.
        let (number, state) =
            (row.reward as u32, |number: u32| [(number.wrapping_mul(2_654_435_761) >> 16) as f32 % 24.0]);
        assert_eq!(
            (row.observation, row.next),
            (&state(number - 1)[..], (number % 5 != 4).then_some(&state(number)[..]))
        );
        rewards.push(number);
    })
    .unwrap();
    rewards
}

fn logs_through_cuts<const WRITE: usize>() {
    let mut nor = with_policy::<WRITE>(30, &table(24, 0));
    for number in 0..60 {
        let live = |nor: &mut Nor<WRITE>| {
            nor.boot(&CONFIG, RAM, |device| {
                device.set_logging(true);
                step(device, number, 24).and_then(|_| device.sleep(0))
            })
        };
        let (before, old) = (nor.clone(), rewards_in_log(&nor));
        live(&mut nor).unwrap();
        let new = rewards_in_log(&nor);
        assert!(number % 5 == 0 || new.last() == Some(&number));
        assert!(number < 20 || (5..24).contains(&new.len()), "{new:?}");
        for operation in 0..nor.operations {
            let mut cut = before.clone();
            cut.cut = Some((operation, Tear::Midway));
            live(&mut cut).unwrap_err();
            let found = rewards_in_log(&cut);
            assert!(new.iter().all(|own| *own == number || found.contains(own)), "{found:?} against {new:?}");
            assert!(found.iter().all(|own| old.contains(own) || *own == number));
        }
    }
}

#[test]
fn the_log_is_bounded_and_a_cut_neither_loses_nor_invents_a_transition() {
    at_each_write_size!(logs_through_cuts());
}

#[test]
fn a_reward_is_never_joined_to_an_action_from_before_a_gap_in_the_log() {
    let mut nor = with_policy::<4>(30, &table(24, 0));
    for (number, is_logging) in [true, true, false, true, true].into_iter().enumerate() {
        let saved = nor.boot(&CONFIG, RAM, |device| {
            device.set_logging(is_logging);
            step(device, number as u32, 24).and_then(|_| device.sleep(0))
        });
        saved.unwrap();
    }
    assert_eq!(rewards_in_log(&nor), [1, 4]);
}

/// The higher of two actions with a reward between them, from what `forge` makes of a real state.
fn step_from_forged(file: &PolicyFile, forge: impl FnOnce(&mut [u32])) -> usize {
    let observation = vec![0.0; file.policy().inputs()];
    let step = file.with_agent(|agent| {
        agent.explore(&observation, Mask::ALL)?;
        for _ in 0..20 {
            agent.step(1.0, &observation, Mask::ALL)?;
        }
        let mut words: Vec<u32> = agent.with_state(|state| state.from(0).collect());
        forge(&mut words);
        agent.with_state(|state| state.set(0, &words));
        Ok(agent.explore(&observation, Mask::ALL)?.max(agent.step(1.0, &observation, Mask::ALL)?))
    });
    step.unwrap()
}

fn lake_table(agent: AgentKind) -> PolicyFile {
    table_with("frozen-lake", Settings { steps: Some(0), ..Settings::preset(agent) })
}

#[test]
fn a_forged_state_cannot_promise_an_action_that_the_table_lacks() {
    // Whether SARSA has promised one, in which row, and which.
    let forge = |words: &mut [u32]| words[9..12].copy_from_slice(&[1, 0, 4]);
    assert!(step_from_forged(&lake_table(AgentKind::Sarsa), forge) < 4);
}

#[test]
fn forged_counts_in_the_model_of_sweeping_do_not_overflow() {
    let file = lake_table(AgentKind::PrioritizedSweeping);
    step_from_forged(&file, |words| {
        // The model's size, and for each action of state 0 two outcomes that lead back there.
        words[16] = 8;
        let model = words.len() - 2 * 32 - 4 * 256;
        for (outcome, place) in (0..8).zip(words[model..].chunks_mut(4)) {
            place.copy_from_slice(&[outcome / 2, 0b1111, 0, [0xffff_0000, 0x2_0000][outcome as usize % 2]]);
        }
    });
}

#[test]
fn forged_returns_and_odds_of_corrections_do_not_overflow() {
    let mut simulator = Simulator::open(&Source::Builtin("mountain-car".into()), Setup::default()).unwrap();
    let options = Options { size: 256, bound: None, always: true, seed: 0 };
    let file =
        add_corrections(&Benchmark::new(("", 2, 6, 3)).policy, &mut simulator, options, &mut |_| ()).unwrap();
    // The steps of the gate's return, and its sum.
    step_from_forged(&file, |words| words[3] = u32::MAX);
    step_from_forged(&file, |words| words[4..6].copy_from_slice(&[u32::MAX, i32::MAX as u32]));
    step_from_forged(&file, |words| words[23..].fill(1 << 31));
}

/// Flash whose ledger has one record, with these words.
fn forged_ledger(book: &[u32]) -> Nor<4> {
    let checked = |words: &[u32]| {
        let mut digest = QUICK_CRC.digest_with_initial(u32::from_le_bytes(*b"FQB\x01"));
        digest.update(bytemuck::cast_slice(words));
        [words, &[digest.finalize()]].concat()
    };
    let page = [checked(&[0; 3]), checked(&[&[book.len() as u32], book, &[3 << 10]].concat())].concat();
    let mut nor = Nor::new(30);
    nor.words[..page.len()].copy_from_slice(&page);
    nor
}

#[test]
fn a_forged_ledger_cannot_have_a_transfer_write_over_the_policy_that_runs() {
    let (file, confirmed, arriving) = (table(24, 0), 3, |bytes: u32| (bytes / 4) << 3 | 1);
    let (own, bank, is_second, is_sole) = (file.bytes().len() as u32, 12 * PAGE_BYTES as u32, 1, 4);
    // The flags, the standing of what runs, and the bytes of a transfer with how many have come.
    let cases = [
        (is_sole, confirmed, 64, 0),
        (is_sole, arriving(0), 0, 0),
        (is_second, confirmed, 2 * bank, bank),
        (is_second, confirmed, 64, bank),
    ];
    for (flags, standing, bytes, received) in cases {
        let spare = if bytes > 0 { arriving(received) } else { 0 };
        let book = [1, 2, 0, 0, flags, 1, own, 0, 0, 0, standing, 2, bytes, 0, 0, 0, spare];
        let (mut nor, start) = (forged_ledger(&book), 6 * PAGE_BYTES + ((flags & is_second) * bank) as usize);
        nor.words[start / 4..][..own as usize / 4].copy_from_slice(bytemuck::cast_slice(file.bytes()));
        nor.boot(&CONFIG, RAM, |device| {
            let runs = device.policy().is_ok();
            assert!(runs || standing != confirmed);
            if bytes == 0 {
                _ = device.begin(3, 64, 0);
            }
            _ = device.receive(received, &[0; 32]);
            assert_eq!(device.with_agent(|_, _| Ok(())).is_ok(), runs);
            assert!(!runs || device.policy().is_ok(), "{book:?}");
        });
    }
}
