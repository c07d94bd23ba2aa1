//! Plots, as SVG.

use std::ops::Range;

use anyhow::Result;
use plotters::{coord::types::RangedCoordf64, prelude::*};

use crate::statistics::Rounded;

/// Okabe and Ito's colours, which people with any colour vision can tell apart.
pub const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(240, 228, 66),
    RGBColor(110, 110, 110),
];
const SIZE: (u32, u32) = (760, 380);
const LEGEND_COLUMNS: usize = 4;
const LEGEND_ROW: i32 = 20;

pub(super) type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// One axis of a plot.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub title: String,
    pub range: Range<f64>,
    /// Whether only whole numbers mean anything on it.
    pub whole: bool,
}

impl Axis {
    /// Covers `values`, with a little room around them.
    pub fn around(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = values
            .into_iter()
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low <= high { (low, high) } else { (0.0, 1.0) };
        let room =
            if high - low > 1e-9 * high.abs() { 0.04 * (high - low) } else { (0.1 * high.abs()).max(0.5) };
        Self { title: title.into(), range: low - room..high + room, whole: false }
    }

    fn label(&self, tick: f64) -> String {
        // Ticks are sums of steps, so the one at zero may be a rounding error away from it.
        let span = self.range.end - self.range.start;
        match 3 - span.log10().floor() as i32 {
            _ if self.whole && (tick - tick.round()).abs() > 1e-6 => String::new(),
            _ if tick.abs() < 1e-9 * span => "0".into(),
            decimals @ ..=7 => {
                let text = format!("{tick:.*}", decimals.max(0) as usize);
                text.parse::<f64>().map_or(text, |short| short.to_string())
            }
            _ => Rounded(tick).to_string(),
        }
    }
}

/// Draws a legend and two axes, and lends `draw` the chart between them.
pub(super) fn plot(
    x: &Axis,
    y: &Axis,
    legend: &[(&str, RGBColor)],
    draw: impl FnOnce(&mut Chart<'_, '_>) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        area.fill(&WHITE)?;
        for (place, &(name, colour)) in legend.iter().enumerate() {
            let (x, y) = (
                92 + 165 * (place % LEGEND_COLUMNS) as i32,
                12 + LEGEND_ROW * (place / LEGEND_COLUMNS) as i32,
            );
            area.draw(&PathElement::new([(x, y), (x + 20, y)], colour.stroke_width(3)))?;
            area.draw(&Text::new(name, (x + 26, y - 5), ("sans-serif", 16)))?;
        }
        let mut chart = ChartBuilder::on(&area)
            .margin(12)
            .margin_top(12 + LEGEND_ROW * legend.len().div_ceil(LEGEND_COLUMNS) as i32)
            .margin_right(28)
            .x_label_area_size(46)
            .y_label_area_size(80)
            .build_cartesian_2d(x.range.clone(), y.range.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 16))
            .x_labels(8)
            .y_labels(if y.title.is_empty() { 0 } else { 10 })
            .x_label_formatter(&|&tick| x.label(tick))
            .y_label_formatter(&|&tick| y.label(tick))
            .x_desc(&x.title)
            .y_desc(&y.title)
            .draw()?;
        draw(&mut chart)?;
        area.present()?;
    }
    Ok(svg)
}

/// One line of a plot.
#[derive(Clone, Debug)]
pub struct Curve {
    /// Its entry in the legend.
    pub name: String,
    /// Each x, with its y and half of the width of a band around that.
    pub points: Vec<[f64; 3]>,
}

/// Lines with their bands and a legend. A curve's place decides its colour, even if it is empty.
pub fn curves(x_title: &str, y_title: &str, curves: &[Curve]) -> Result<String> {
    let points = || curves.iter().flat_map(|curve| &curve.points);
    let x = Axis::around(x_title, points().map(|&[x, ..]| x));
    let y = Axis::around(y_title, points().flat_map(|&[_, y, half]| [y - half, y + half]));
    let drawn = curves.iter().zip(COLOURS.into_iter().cycle()).filter(|(curve, _)| !curve.points.is_empty());
    let legend: Vec<_> = drawn.clone().map(|(curve, colour)| (curve.name.as_str(), colour)).collect();
    plot(&x, &y, &legend, |chart| {
        for (Curve { points, .. }, colour) in drawn {
            let edge = |side: f64| points.iter().map(move |&[x, y, half]| (x, y + side * half));
            chart.draw_series([Polygon::new(
                edge(1.0).chain(edge(-1.0).rev()).collect::<Vec<_>>(),
                colour.mix(0.15),
            )])?;
            let line = LineSeries::new(edge(0.0), colour.filled().stroke_width(2))
                .point_size(if points.len() == 1 { 4 } else { 0 });
            chart.draw_series(line)?;
        }
        Ok(())
    })
}
