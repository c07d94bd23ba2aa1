//! From a teacher to a policy file: distil, quantize, and check in closed loop.

use std::time::Instant;

use agent_core::{Action, Random};
use anyhow::{Context, Result, bail};
use host_core::{
    check::{Check, Finding, Verdict},
    exploration::{HeldRandom, MAX_HOLD},
    features::Features,
    play::{Actor, LANES, decider, play, policy_actor},
    policy::{Label, PolicyFile},
    progress::Progress,
    quantize::HeadKind,
    run::{Learned, Run, RunFolder, Summary},
    seeds::{Purpose, Seeds},
    simulator::{Lane, Simulator},
};
use rand::seq::IteratorRandom;

use crate::{
    dqn::Teacher,
    student::{Lessons, Student},
};

/// The students' widths, tried in turn until one passes.
const WIDTHS: [usize; 4] = [16, 32, 64, 128];
/// For a budget that none of those fits, the widest of these that does.
const NARROW_WIDTHS: [usize; 3] = [12, 8, 4];
/// The rounds in which a student is fitted and then shows which states it visits itself.
const ROUNDS: usize = 4;
/// The gradient steps of a round, for each unit of width up to the second of [`WIDTHS`].
const STEPS_PER_UNIT: usize = 50;
/// The states kept from each round of play.
const ROUND_STATES: usize = 6000;
/// The chance of a held random action while collecting, which shows the student how to recover.
const EPSILON: f64 = 0.02;

/// Exports the run's teacher into `folder`. If no student passes, no policy is written.
pub fn export(
    run: &Run,
    simulator: &mut Simulator,
    folder: &RunFolder,
    progress: &mut dyn Progress,
) -> Result<Summary> {
    let started = Instant::now();
    let found = find_student(run, simulator, progress)
        .context("no policy was written; the run is kept, and `fieldq export` can try it with other options");
    // The export's own error matters more than one in reporting it.
    let (policy, verdict) = found.inspect_err(|error| _ = folder.report_failure(run, error))?;
    folder.publish(run, simulator, &policy, Some((&mut teacher_of(run)?.actor(), verdict)), started)
}

/// The teacher of a run that trained one.
pub fn teacher_of(run: &Run) -> Result<Teacher<'_>> {
    let Learned::Teacher(checkpoint) = &run.learned else { bail!("the run has a table and no teacher") };
    Teacher::new(checkpoint, &run.interface, &run.job.settings.network)
}

/// The first student that passes the check.
pub fn find_student(
    run: &Run,
    simulator: &mut Simulator,
    progress: &mut dyn Progress,
) -> Result<(PolicyFile, Verdict)> {
    let (settings, teacher) = (&run.job.settings, teacher_of(run)?);
    let mut seeds = Seeds::new(settings.seed, Purpose::Distillation);
    let mut school =
        School { run, teacher: &teacher, lessons: Lessons::default(), random: seeds.generator(), seeds };
    school.collect(simulator, teacher.actor(), 0.0)?;
    school.collect(simulator, teacher.actor(), EPSILON)?;

    let widths = school.widths()?;
    let mut check = Check::new(simulator, teacher.actor(), settings.seed, settings.export.margin)?;
    let (mut failures, mut has_learned) = (String::new(), true);
    for &width in &widths {
        let policy = school.teach(simulator, width, progress)?;
        let name = format!("{width} units, {} bytes", policy.bytes().len());
        let verdict = check.run(simulator, &policy, widths.last() == Some(&width), |episodes| {
            progress.advance("checking", 0, episodes as u64, name.clone())
        })?;
        if verdict.finding == Finding::Passed {
            return Ok((policy, verdict));
        }
        failures += &format!("\n  {name}: {verdict}");
        has_learned = verdict.teacher_return > verdict.random_return;
    }
    let cure = match settings.export.budget {
        _ if !has_learned => "training for more --steps, since the teacher does not beat random play",
        Some(_) => "another --seed, or a larger --budget or --margin",
        None => "another --seed or a larger --margin, or train for more --steps",
    };
    bail!("no int8 student was shown to keep the teacher's return; try {cure}{failures}")
}

/// The teacher, and the lessons that all of its students have gathered.
struct School<'a> {
    run: &'a Run,
    teacher: &'a Teacher<'a>,
    lessons: Lessons,
    seeds: Seeds,
    random: Random,
}

impl School<'_> {
    /// The widths to try within the budget.
    fn widths(&mut self) -> Result<Vec<usize>> {
        let Some(budget) = self.run.job.settings.export.budget else { return Ok(WIDTHS.into()) };
        let (mut fitting, mut bytes) = (Vec::new(), 0);
        for width in WIDTHS.into_iter().chain(NARROW_WIDTHS) {
            if fitting.is_empty() || WIDTHS.contains(&width) {
                let untrained = self.enrol(width)?;
                bytes = self.quantize(&untrained)?.bytes().len();
                fitting.extend((bytes <= budget).then_some(width));
            }
        }
        if fitting.is_empty() {
            bail!("the smallest network needs {bytes} bytes, and the budget is {budget}");
        }
        Ok(fitting)
    }

    /// Fits a student on the states that its quantized form visits (DAgger; Ross et al., 2011).
    fn teach(
        &mut self,
        simulator: &mut Simulator,
        width: usize,
        progress: &mut dyn Progress,
    ) -> Result<PolicyFile> {
        let mut student = self.enrol(width)?;
        for round in 0..ROUNDS {
            progress.advance("distilling", round as u64, ROUNDS as u64, format!("{width} units"));
            if round > 0 {
                self.quantize(&student)?
                    .with_agent(|agent| self.collect(simulator, policy_actor(decider(agent)), 0.0))?;
            }
            student.fit(&self.lessons, STEPS_PER_UNIT * width.clamp(WIDTHS[0], WIDTHS[1]));
        }
        self.quantize(&student)
    }

    fn enrol(&mut self, width: usize) -> Result<Student> {
        let (interface, history) = (&self.run.interface, self.run.job.settings.history);
        let head = if interface.actions() == 0 { HeadKind::Actor } else { HeadKind::Dueling };
        Ok(Student::new(
            Features::identity(interface, history)?,
            history as u8,
            head,
            width,
            &self.lessons,
            self.seeds.generator(),
        ))
    }

    fn quantize(&self, student: &Student) -> Result<PolicyFile> {
        let (examples, discount) = (&self.lessons.states, self.run.job.settings.discount());
        student.network().quantize(examples)?.to_file(Label {
            interface: &self.run.interface,
            discount,
            sequence: 0,
            examples,
        })
    }

    /// Plays `actor`, and adds a sample of the states it meets to the lessons.
    fn collect(&mut self, simulator: &mut Simulator, mut actor: impl Actor, epsilon: f64) -> Result<()> {
        let (interface, mut explorers) = (&self.run.interface, vec![HeldRandom::new(MAX_HOLD); LANES]);
        let mut met = Vec::new();
        while met.len() < ROUND_STATES {
            play(simulator, &self.seeds.take(2 * LANES), |lanes: &[&Lane]| {
                met.extend(lanes.iter().map(|lane| (lane.state().to_vec(), lane.allowed.clone())));
                let chosen = actor(lanes)?.into_iter().zip(lanes).zip(&mut explorers);
                let explore = |((action, lane), explorer): ((Action, &&Lane), &mut HeldRandom)| {
                    explorer.next(epsilon, lane.mask(), interface, &mut self.random).unwrap_or(action)
                };
                Ok(chosen.map(explore).collect())
            })?;
        }
        let (states, allowed): (Vec<_>, Vec<_>) =
            met.into_iter().sample(&mut self.random, ROUND_STATES).into_iter().unzip();
        let answers = self.teacher.answers(states.iter().map(Vec::as_slice));
        self.lessons.answers.extend(answers.chunks(answers.len() / states.len()).map(Vec::from));
        self.lessons.states.extend(states);
        self.lessons.allowed.extend(allowed);
        Ok(())
    }
}
