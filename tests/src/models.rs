//! Models of any size, as the text of CSV files.

use std::fmt::Write;

use rand::RngExt;

use crate::networks::seeded;

const HEADER: &str = "state,action,next_state,probability,reward\n";

/// A square room with a goal in its last corner. Each step costs 1, and one in five slides off at a right angle.
pub fn slippery_room(side: usize) -> String {
    let (mut text, goal) = (String::from(HEADER), side * side - 1);
    for cell in 0..=goal {
        let (row, column) = (cell / side, cell % side);
        let around = [
            (row.saturating_sub(1), column),
            (row, (column + 1).min(side - 1)),
            ((row + 1).min(side - 1), column),
            (row, column.saturating_sub(1)),
        ];
        for (action, (turn, probability)) in
            (0..4).flat_map(|action| [(0, 0.8), (1, 0.1), (3, 0.1)].map(|slide| (action, slide)))
        {
            let (row, column) = around[(action + turn) % 4];
            let (next, reward) = if cell == goal { (goal, 0) } else { (row * side + column, -1) };
            writeln!(text, "{cell},{action},{next},{probability},{reward}").unwrap();
        }
    }
    text
}

/// A task that never ends. Each action leads to three states drawn at random, with rewards from -1 to 1.
pub fn random_task(states: usize, actions: usize, seed: u64) -> String {
    let (mut text, mut random) = (String::from(HEADER), seeded(seed));
    for (state, action) in (0..states).flat_map(|state| (0..actions).map(move |action| (state, action))) {
        for probability in [0.5, 0.3, 0.2] {
            let (next, reward) =
                (random.random_range(0..states), f64::from(random.random_range(-99..100)) / 100.0);
            writeln!(text, "{state},{action},{next},{probability},{reward}").unwrap();
        }
    }
    text
}

/// A grid of four by four with no chance in it. Its last cell pays 10 and ends the episode.
pub fn ripple_grid() -> String {
    let moves = |cell: usize| {
        [
            cell - 4 * usize::from(cell > 3),
            cell + usize::from(cell % 4 < 3),
            cell + 4 * usize::from(cell < 12),
            cell - usize::from(!cell.is_multiple_of(4)),
        ]
    };
    let rows = (0..15).flat_map(|cell| {
        moves(cell)
            .into_iter()
            .enumerate()
            .map(move |(action, next)| format!("{cell},{action},{next},0,no\n"))
    });
    format!("state,action,next_state,reward,terminated\n{}15,0,,10,yes\n", rows.collect::<String>())
}

/// From the start, `right` ends the episode with nothing. `left` leads to eight gambles that each lose 0.1 on average.
pub fn gambles() -> String {
    let rows = (0..8)
        .flat_map(|gamble| [0.9, -1.1].map(|reward| format!("casino,gamble {gamble},out,0.5,{reward}\n")));
    format!("{HEADER}start,left,casino,1,0\nstart,right,out,1,0\n{}", rows.collect::<String>())
}
