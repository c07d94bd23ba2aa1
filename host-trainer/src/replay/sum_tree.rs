use serde::{Deserialize, Serialize};

/// Non-negative weights, with updates and weighted draws in logarithmic time.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Weights", into = "Weights")]
pub struct SumTree {
    /// Node `i` is the sum of nodes `2i` and `2i + 1`. The second half holds the weights.
    nodes: Vec<f64>,
}

impl SumTree {
    /// `slots` weights of zero.
    pub fn new(slots: usize) -> Self {
        Self { nodes: vec![0.0; 2 * slots.next_power_of_two()] }
    }

    /// The sum of the weights.
    pub fn total(&self) -> f64 {
        self.nodes[1]
    }

    /// The weight of `slot`.
    pub fn get(&self, slot: usize) -> f64 {
        self.nodes[self.nodes.len() / 2 + slot]
    }

    /// Sets a weight. Each sum above it is added afresh, so rounding errors never build up.
    pub fn set(&mut self, slot: usize, weight: f64) {
        let mut node = self.nodes.len() / 2 + slot;
        self.nodes[node] = weight;
        while node > 1 {
            node /= 2;
            self.nodes[node] = self.nodes[2 * node] + self.nodes[2 * node + 1];
        }
    }

    /// The slot at which the running sum of weights passes `mass`. While the total is positive
    /// it is never one of zero weight, even for a `mass` at or past the total.
    pub fn find(&self, mut mass: f64) -> usize {
        let mut node = 1;
        while node < self.nodes.len() / 2 {
            node *= 2;
            if mass >= self.nodes[node] && self.nodes[node + 1] > 0.0 {
                mass -= self.nodes[node];
                node += 1;
            }
        }
        node - self.nodes.len() / 2
    }
}

/// A tree as it is stored: its number of slots, and their weights up to the last that is not zero.
#[derive(Serialize, Deserialize)]
struct Weights(usize, Vec<f64>);

impl From<SumTree> for Weights {
    fn from(SumTree { mut nodes }: SumTree) -> Self {
        let mut weights = nodes.split_off(nodes.len() / 2);
        weights.truncate(weights.iter().rposition(|&weight| weight != 0.0).map_or(0, |last| last + 1));
        Self(nodes.len(), weights)
    }
}

impl From<Weights> for SumTree {
    fn from(Weights(slots, weights): Weights) -> Self {
        let mut tree = Self::new(slots);
        weights.into_iter().enumerate().for_each(|(slot, weight)| tree.set(slot, weight));
        tree
    }
}
