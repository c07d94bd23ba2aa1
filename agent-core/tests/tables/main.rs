//! The tabular learners, against values that can be worked out by hand or by plain loops.

/// Declares a test that runs for each number type.
macro_rules! for_each_number {
    ($test:ident) => {
        mod $test {
            #[test]
            fn q16_16() {
                super::$test::<agent_core::table::Q16_16>();
            }

            #[test]
            fn q8_8() {
                super::$test::<agent_core::table::Q8_8>();
            }

            #[test]
            fn f32() {
                super::$test::<f32>();
            }
        }
    };
}

mod exploring;
mod methods;
mod tiles;
mod updates;

use agent_core::{
    Fraction,
    table::{Learner, Learning, Number, Rule, Shape, Sweeping},
};

const SWEEPING: Rule = Rule::PrioritizedSweeping(Sweeping { outcomes: 64, queue: 8, backups: 2 });

fn fraction(value: f64) -> Fraction {
    Fraction::new(value).unwrap()
}

fn learning(rule: Rule, step_size: f64, epsilon: f64) -> Learning {
    Learning::new(rule, fraction(step_size), fraction(epsilon))
}

/// A learner whose every copy starts with `values`. Its memory lasts as long as the test.
fn learner<N: Number>(
    values: &[f64],
    shape: Shape,
    discount: f64,
    learning: Learning,
) -> Learner<'static, N> {
    let values: Vec<N> = values.repeat(learning.copies()).into_iter().map(N::from_f64).collect();
    let work = vec![u32::MAX; learning.work_words(shape)];
    Learner::new(values.leak(), work.leak(), shape, fraction(discount), learning).unwrap()
}

/// The values of a state's actions.
fn look<N: Number>(learner: &mut Learner<'_, N>, rows: &[u32]) -> Vec<f64> {
    learner.look(rows).unwrap().iter().map(|value| value.to_f64()).collect()
}

#[track_caller]
fn assert_near(found: &[f64], exact: &[f64], tolerance: f64) {
    let is_near = found.len() == exact.len()
        && found.iter().zip(exact).all(|(found, exact)| (found - exact).abs() <= tolerance);
    assert!(is_near, "{found:?} against {exact:?}");
}
