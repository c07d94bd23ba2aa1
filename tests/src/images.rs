//! Networks that see images, and what the format says they compute.

use agent_core::{Fraction, Random, network::Window};
use host_core::{
    interface::Sight,
    interface::{Image, Interface},
    policy::{IntegerLayer, IntegerNetwork, Label, PolicyFile},
};
use rand::RngExt;

/// A network of any shape for images of up to so many numbers, and its file.
pub fn image_network(most: usize, random: &mut Random) -> (IntegerNetwork, PolicyFile) {
    let [history, planes, channels, stride] = [(); 4].map(|()| random.random_range(1..4_u16));
    let side = (most as u16 / planes / channels).isqrt().min(14);
    let [height, width] = [(); 2].map(|()| random.random_range(3..=side));
    let window =
        Window { planes: planes * history, height, width, channels, size: random.random_range(1..4), stride };
    let (mut columns, depth) = (window.columns(), random.random_range(2..5));
    let layer = |place: usize| {
        let (rows, input_limit) =
            (random.random_range(2..if place == 0 { 7 } else { 23 }), if place == 0 { 255 } else { 60 });
        let weights = (0..rows).map(|_| (0..columns).map(|_| random.random()).collect()).collect();
        columns = rows * if place == 0 { window.positions() } else { 1 };
        let biases = (0..rows).map(|_| random.random_range(-3000..3000)).collect();
        IntegerLayer {
            input_shift: if place == 0 { 0 } else { random.random_range(6..11) },
            input_limit,
            weights,
            biases,
        }
    };
    let layers: Vec<IntegerLayer> = (0..depth).map(layer).collect();
    let image =
        Image { shape: [planes, height, width, channels].map(usize::from).into(), low: -10.0, high: 100.0 };
    let interface = Interface::plain(0, layers[depth - 1].biases.len() - 1).seeing(image).unwrap();
    let sight = Some(Sight { window, exponent: 1, offset: -20 });
    let network = IntegerNetwork {
        history: history as u8,
        scalers: Vec::new(),
        sight,
        layers,
        value_shift: 3,
        scale: 1.0,
    };
    let examples = &[any_image(interface.inputs.len(), random)];
    let file = network
        .to_file(Label { interface: &interface, discount: Fraction::ONE, sequence: 0, examples })
        .unwrap();
    (network, file)
}

/// One that is dark, mostly dark, or lit and partly out of range.
pub fn any_image(numbers: usize, random: &mut Random) -> Vec<f32> {
    let lit = [0.0, 0.1, 1.0][random.random_range(0..3)];
    (0..numbers)
        .map(|_| if random.random_bool(lit) { random.random_range(-30.0..150.0) } else { -10.0 })
        .collect()
}

/// The exact Q-values for the observations of a history, newest first, in plain loops.
pub fn image_q_values(network: &IntegerNetwork, frames: &[f32]) -> Vec<i64> {
    let Sight { window: Window { planes, height, width, channels, size, stride }, exponent, offset } =
        network.sight.unwrap();
    let [planes, height, width, channels, size, stride] =
        [planes, height, width, channels, size, stride].map(usize::from);
    let level = |place: usize| {
        ((frames[place] * f32::from(exponent).exp2()).round() as i64 - i64::from(offset)).clamp(0, 255)
    };
    let apply = |layer: &IntegerLayer, inputs: &[i64]| -> Vec<i64> {
        let sum = |(row, &bias): (&Vec<i8>, &i32)| {
            i64::from(bias)
                + row.iter().zip(inputs).map(|(&weight, input)| i64::from(weight) * input).sum::<i64>()
        };
        layer.weights.iter().zip(&layer.biases).map(sum).collect()
    };
    let mut sums = Vec::new();
    for top in (0..height - size + stride).step_by(stride) {
        for left in (0..width - size + stride).step_by(stride) {
            let mut patch = Vec::new();
            for (plane, row) in (0..planes).flat_map(|plane| (top..top + size).map(move |row| (plane, row))) {
                for (column, channel) in
                    (left..left + size).flat_map(|column| (0..channels).map(move |own| (column, own)))
                {
                    let place = ((plane * height + row) * width + column) * channels + channel;
                    patch.push(if row < height && column < width { level(place) } else { 0 });
                }
            }
            sums.extend(apply(&network.layers[0], &patch));
        }
    }
    for layer in &network.layers[1..] {
        sums = apply(
            layer,
            &sums
                .iter()
                .map(|sum| (sum >> layer.input_shift).clamp(0, layer.input_limit.into()))
                .collect::<Vec<_>>(),
        );
    }
    let value = sums.pop().unwrap() << network.value_shift;
    sums.into_iter().map(|advantage| value + advantage).collect()
}
