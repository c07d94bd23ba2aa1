//! Tile coding.

use agent_core::{
    Mask, Random,
    adapt::Pairs,
    table::{Axis, Bins, Next, Number, Rule, Tiles},
};
use rand::{RngExt, SeedableRng};

use crate::{learner, learning, look};

const REAL: Axis = Axis { start: 0, choices: 0, edges: 32 };

/// Edges at 1 to 32 for each of two inputs.
fn edges() -> Vec<f32> {
    (1..=32).chain(1..=32).map(|edge| edge as f32).collect()
}

#[test]
fn points_share_tiles_in_proportion_to_their_nearness() {
    let (axes, edges) = ([REAL, Axis { start: -1, choices: 2, edges: 0 }, REAL], edges());
    let (bins, pairs) =
        (Bins::tiled(&axes, &edges, 8).unwrap(), Pairs::new(&axes, &edges, &[[0, 2]; 8]).unwrap());
    assert_eq!((bins.shape(1).rows, pairs.rows()), (8 * 5 * 2 * 5, 8 * 5 * 5));
    let both = |point: [f32; 3]| {
        [
            bins.rows(&point, &mut Tiles::new()).unwrap().to_vec(),
            pairs.tiles(&point, &mut Tiles::new()).unwrap().to_vec(),
        ]
    };
    let shared =
        |a, b| [0, 1].map(|coder| both(a)[coder].iter().filter(|row| both(b)[coder].contains(row)).count());
    for (from, distance) in (0..20).flat_map(|from| (0..12).map(move |distance| (from as f32, distance))) {
        let (to, exact) = (from + distance as f32, [8_usize.saturating_sub(distance); 2]);
        assert_eq!(
            [shared([from, 0.0, 7.0], [to, 0.0, 7.0]), shared([3.0, -1.0, from], [3.0, -1.0, to])],
            [exact; 2]
        );
    }
    assert_eq!(shared([5.0, 0.0, 5.0], [5.0, -1.0, 5.0]), [0, 8]);
    assert_eq!(both([f32::INFINITY, 0.0, 1e9]).map(|rows| rows[7]), [399, 199]);
}

for_each_number!(tiles_fit_a_smooth_function_closer_than_one_tile_could);
fn tiles_fit_a_smooth_function_closer_than_one_tile_could<N: Number>() {
    let (edges, mut random) = (edges(), Random::seed_from_u64(1));
    let bins = Bins::tiled(&[REAL; 2], &edges, 8).unwrap();
    let mut learner = learner::<N>(&[0.0; 200], bins.shape(1), 0.9, learning(Rule::Sarsa, 0.1, 0.0));
    let mut squares = 0.0;
    for step in 0..40_000 {
        let (point, mut tiles) = ([(); 2].map(|()| random.random_range(0.0..33.0)), Tiles::new());
        let (rows, height) = (bins.rows(&point, &mut tiles).unwrap(), point[0] - 2.0 * point[1]);
        squares +=
            if step >= 39_000 { (look(&mut learner, rows)[0] - f64::from(height)).powi(2) } else { 0.0 };
        learner.explore(rows, Mask::ALL).unwrap();
        learner.learn(height, Next::Terminated).unwrap();
    }
    // On this slope, bins of 8 would be off by 5.2, and bins of 1 by 0.65.
    assert!((squares / 1000.0).sqrt() < 0.9, "{}", (squares / 1000.0).sqrt());
}
