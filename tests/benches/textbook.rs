//! Four classic results, with the board's learner and the planners. Draws them into `docs/plots`.

use std::fs;

use agent_core::{
    Fraction, Mask, Random,
    table::{Learner, Learning, Next, Q16_16, Rule, Shape},
};
use fieldq_tests::{
    models::{gambles, random_task, ripple_grid},
    networks::seeded,
    programs::{Desk, checkout},
};
use host_core::{
    model::{Model, read_csv},
    plan::{self, Method, Options, Order},
    predict::Phased,
    report::charts::{COLOURS, Curve, curves},
    simulator::{Arguments, Source},
    statistics::Moments,
};
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use rayon::prelude::*;

const TENTH: Fraction = Fraction::new(0.1).unwrap();

fn model(text: String) -> Model {
    let desk = Desk::default();
    desk.write("model.csv", text);
    read_csv(&desk.path("model.csv")).unwrap()
}

fn draw(name: &str, svg: anyhow::Result<String>) {
    fs::write(checkout("docs/plots").join(name).with_extension("svg"), svg.unwrap()).unwrap();
}

/// Learns one episode. Returns its return and its first action.
fn episode(learner: &mut Learner<'_, Q16_16>, model: &Model, random: &mut Random) -> (f64, usize) {
    let (mut state, mut allowed, mut total) = (model.sample_start(random), Vec::new(), 0.0);
    model.allowed(state, &mut allowed);
    let first = learner.explore(&[state as u32], Mask::only(&allowed)).unwrap();
    let mut action = first;
    loop {
        let outcome =
            model.sample(model.choices(state).iter().find(|choice| choice.action == action).unwrap(), random);
        (state, total) = (outcome.next, total + outcome.reward);
        if state == model.states() {
            learner.learn(outcome.reward as f32, Next::Terminated).unwrap();
            return (total, first);
        }
        model.allowed(state, &mut allowed);
        action = learner.step(outcome.reward as f32, &[state as u32], Mask::only(&allowed)).unwrap();
    }
}

/// The mean over `runs` of what `score` makes of each episode, from an empty table with no discount.
fn learning_curve(
    model: &Model,
    name: &str,
    learning: Learning,
    [runs, episodes]: [u64; 2],
    score: impl Fn((f64, usize)) -> f64 + Sync,
) -> Curve {
    let run = |seed| {
        let shape = Shape::new(model.states(), model.interface.actions());
        let mut values = vec![Q16_16(0); shape.rows * shape.actions * learning.copies()];
        let (mut work, mut random) = (vec![0; learning.work_words(shape)], seeded(seed));
        let mut learner = Learner::new(&mut values, &mut work, shape, Fraction::ONE, learning).unwrap();
        learner.seed(seed);
        (0..episodes).map(|_| score(episode(&mut learner, model, &mut random))).collect()
    };
    let scores: Vec<Vec<f64>> = (0..runs).into_par_iter().map(run).collect();
    let point = |episode: usize| {
        let moments: Moments = scores.iter().map(|run| run[episode]).collect();
        [episode as f64 + 1.0, moments.mean(), moments.standard_error()]
    };
    Curve { name: name.into(), points: (0..episodes as usize).map(point).collect() }
}

fn cliff() {
    let model = Source::Builtin("cliff-walking".into()).model(Arguments::new()).unwrap();
    let rules =
        [("Q-learning", Rule::QLearning), ("SARSA", Rule::Sarsa), ("Expected SARSA", Rule::ExpectedSarsa)];
    let lines = rules.map(|(name, rule)| {
        let learning = Learning::new(rule, Fraction::new(0.5).unwrap(), TENTH);
        let mut curve = learning_curve(&model, name, learning, [2000, 500], |(total, _)| total);
        println!(
            "Cliff walking, {name}: {:.1} in the last 100 episodes",
            curve.points[400..].iter().map(|point| point[1]).sum::<f64>() / 100.0
        );
        // The first episodes lose thousands, and would flatten the rest.
        curve.points = curve.points.into_iter().skip(19).step_by(4).collect();
        curve
    });
    draw("cliff", curves("episode", "return while exploring", &lines));
}

fn maximization_bias() {
    let model = model(gambles());
    let left = model.interface.action_names.iter().position(|name| name == "left").unwrap();
    let lines = [("Q-learning", Rule::QLearning), ("Double Q", Rule::DoubleQLearning)].map(|(name, rule)| {
        let went_left = |(_, first)| if first == left { 100.0 } else { 0.0 };
        let mut curve =
            learning_curve(&model, name, Learning::new(rule, TENTH, TENTH), [10_000, 300], went_left);
        let most = curve.points.iter().map(|point| point[1]).fold(0.0, f64::max);
        println!(
            "Maximization bias, {name}: {most:.1}% go left at most, and {:.1}% in episode 300",
            curve.points[299][1]
        );
        curve.points = curve.points.into_iter().step_by(2).collect();
        curve
    });
    let best =
        Curve { name: "best, at epsilon 0.1".into(), points: vec![[1.0, 5.0, 0.0], [300.0, 5.0, 0.0]] };
    draw("maximization-bias", curves("episode", "percent that go left", &[&lines[..], &[best]].concat()));
}

fn phased() {
    const RUNS: u64 = 200;
    let chain = model(random_task(10, 1, 2));
    let exact = plan::values(&chain, 0.9).unwrap();
    let base = Phased { gamma: 0.9, k: None, phases: 3, trajectories: 1000, confidence: 0.95, seed: 0 };
    let mut lines = ["bias", "standard deviation", "largest error", "bound"]
        .map(|name| Curve { name: name.into(), points: Vec::new() });
    let mut held = true;
    for k in [1, 2, 3, 4, 6, 8, 11, 14, 18, 22, 27, 32] {
        let run = |seed| Phased { k: Some(k), seed, ..base }.run(&chain, |_| ()).unwrap();
        let runs: Vec<_> = (0..RUNS).into_par_iter().map(run).collect();
        let errors = (0..chain.states())
            .map(|state| runs.iter().map(|(values, _)| values[state] - exact[state]).collect::<Moments>());
        let (bias, deviation) = errors.fold((0.0, 0.0), |(bias, deviation), errors| {
            (errors.mean().abs().max(bias), errors.deviation().max(deviation))
        });
        let phases = || runs.iter().flat_map(|(_, phases)| phases);
        held &= phases().all(|phase| phase.error <= phase.error_bound);
        let (largest, bound) =
            (runs.iter().map(|(_, phases)| phases[2].error).fold(0.0, f64::max), runs[0].1[2].error_bound);
        lines
            .iter_mut()
            .zip([bias, deviation, largest, bound])
            .for_each(|(line, value)| line.points.push([k.into(), value.log10(), 0.0]));
    }
    println!(
        "Phased TD(k): the bound {} in every phase of every run",
        if held { "held" } else { "did NOT hold" }
    );
    draw("phased-td", curves("k", "error after three phases, log10", &lines));
    let schedule = Phased { phases: 8, ..base }.run(&chain, |_| ()).unwrap().1;
    println!("Its schedule for eight phases: {:?}", schedule.iter().map(|phase| phase.k).collect::<Vec<_>>());
}

fn ripple() {
    let model = model(ripple_grid());
    let sweeps = |method| {
        let mut values = Vec::new();
        let options = Options { method, order: Order::Outward, gamma: 0.9, ..Options::default() };
        plan::solve(&model, options, |plan| values.push(plan.values[..16].to_vec())).unwrap();
        values
    };
    let (synchronous, outward) = (sweeps(Method::ValueIteration), sweeps(Method::Async));
    println!(
        "Ripple: value iteration takes {} sweeps, and an outward order {}",
        synchronous.len(),
        outward.len()
    );
    let panels =
        (0..3).map(|sweep| (format!("value iteration, sweep {}", sweep + 1), synchronous[sweep].clone()));
    let panels: Vec<_> = panels.chain([("outward, sweep 1".into(), outward[0].clone())]).collect();
    draw("ripple", grids(&panels));
}

/// Grids of four by four values from 0 to 10, side by side, each under its title.
fn grids(panels: &[(String, Vec<f64>)]) -> anyhow::Result<String> {
    const CELL: i32 = 42;
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (760, 220)).into_drawing_area();
        area.fill(&WHITE)?;
        let font = TextStyle::from(("sans-serif", 16)).pos(Pos::new(HPos::Center, VPos::Center));
        for ((title, values), left) in panels.iter().zip((11..).step_by(190)) {
            area.draw_text(title, &font, (left + 2 * CELL, 18))?;
            for (value, cell) in values.iter().zip(0..) {
                let (x, y) = (left + CELL * (cell % 4), 40 + CELL * (cell / 4));
                area.draw(&Rectangle::new(
                    [(x, y), (x + CELL - 2, y + CELL - 2)],
                    COLOURS[4].mix(0.08 + 0.9 * (value / 10.0).powi(2)).filled(),
                ))?;
                area.draw_text(
                    &((value * 10.0).round() / 10.0).to_string(),
                    &font,
                    (x + CELL / 2, y + CELL / 2),
                )?;
            }
        }
    }
    Ok(svg)
}

fn main() {
    cliff();
    maximization_bias();
    phased();
    ripple();
}
