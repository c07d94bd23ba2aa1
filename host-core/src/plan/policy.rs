//! Writes a plan as a table, for a board to start from.

use agent_core::{
    Mask,
    limits::MAX_TABLE_VALUES,
    table::{Learning, Number, NumberType},
};
use anyhow::{Result, ensure};

use super::{Plan, q_value};
use crate::{
    model::Model,
    policy::{Label, PolicyFile, TableContents},
    settings::Settings,
    tabular::{Binning, check_budget, check_suits, demote, exponent_for, unit, usual, with_number},
};

/// The policy that is greedy on the plan's values, and learns on as the settings say.
pub fn to_policy(model: &Model, plan: &Plan, settings: &Settings) -> Result<PolicyFile> {
    ensure!(
        settings.table.initial_value == 0.0,
        "a plan's table starts at the planned values; leave out initial_value"
    );
    let policy = with_number!(settings.table.number, to_table(model, plan, settings))?;
    check_budget(&policy, settings).map(|()| policy)
}

fn to_table<N: Number>(model: &Model, plan: &Plan, settings: &Settings) -> Result<PolicyFile> {
    let (interface, states, actions) = (&model.interface, model.states(), model.interface.actions());
    ensure!(
        states * actions <= MAX_TABLE_VALUES / 2,
        "the table would have over {} values",
        MAX_TABLE_VALUES / 2
    );
    let valued = |state| {
        let value = |choice| q_value(model, settings.gamma, choice, |next| plan.values[next]);
        model.choices(state).iter().map(move |choice| (choice.action, value(choice)))
    };
    let rewards = model.all_outcomes().map(|(_, outcome)| outcome.reward);
    let peak = (0..states)
        .flat_map(valued)
        .map(|(_, value)| value)
        .chain(rewards)
        .fold(0.0, |peak, value| value.abs().max(peak));
    let best_reward = |state| model.best_reward(state);
    let learning = Learning {
        value_exponent: exponent_for::<N>(peak, usual((0..states).filter_map(best_reward)))?,
        ..settings.table.learning(settings.agent, false)?
    };

    let (mut values, mut exact, mut allowed) =
        (vec![N::zeroed(); states * actions], vec![0.0; actions], Vec::new());
    for (state, row) in values.chunks_mut(actions).enumerate() {
        valued(state)
            .for_each(|(action, value)| exact[action] = value * f64::from(learning.value_exponent).exp2());
        model.allowed(state, &mut allowed);
        if let Ok((best, _)) = Mask::only(&allowed).best(&exact) {
            row.iter_mut().zip(&exact).for_each(|(value, &exact)| *value = N::from_f64(exact));
            // Rounding may make a worse action look as good as the best.
            let ties: Vec<usize> = (0..actions)
                .filter(|&action| row[action] == row[best] && exact[action] < exact[best])
                .collect();
            ties.into_iter().for_each(|action| row[action] = just_below(row[best]));
            demote(row, |action| allowed[action]);
        }
    }

    let examples: Vec<_> = [0, states / 2, states - 1].map(|state| vec![model.observation(state)]).into();
    let binning = Binning::fit(&examples, interface, settings, 0)?;
    check_suits(&learning, binning.bins()?.shape(actions))?;
    let values = values.repeat(learning.copies());
    TableContents::new(&binning, learning, &values)?.to_file(Label {
        interface,
        discount: settings.discount(),
        sequence: 0,
        examples: &examples,
    })
}

fn just_below<N: Number>(value: N) -> N {
    N::from_f64(match N::TYPE {
        NumberType::Q16_16 | NumberType::Q8_8 => value.to_f64() - unit::<N>(),
        NumberType::F32 => (value.to_f64() as f32).next_down().into(),
    })
}
