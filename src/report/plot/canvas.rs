//! Panels of curves, drawn with kuva. No other module knows of that crate.

use std::path::Path;

use kuva::backend::svg::SvgBackend;
use kuva::plot::{BandPlot, LegendEntry, LegendShape, LinePlot, LineStyle, MarkerShape, ScatterPlot};
use kuva::render::layout::{Layout, TickFormat};
use kuva::render::plots::Plot;

use crate::error::Result;
use crate::files::write_atomically;

const MOST_PANELS: usize = 16;
/// Okabe and Ito's colours, which every kind of colour vision tells apart. Yellow is too faint for a line.
const COLOURS: [&str; 7] = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"];
const GREY: &str = "#777777";
/// Once the colours run out, they are used again on lines that carry the next of these.
const MARKERS: [MarkerShape; 3] = [MarkerShape::Square, MarkerShape::Triangle, MarkerShape::Diamond];

#[derive(Clone, Copy, PartialEq)]
pub enum Stroke {
    Line,
    /// A line with a dot at each point.
    Marked,
    /// Grey and dashed: not a result.
    Reference,
    Dots,
    /// A large marker.
    Target,
}

pub struct Curve {
    pub label: String,
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// Lower and upper ends; NaN where there are none.
    pub band: Option<[Vec<f64>; 2]>,
    pub stroke: Stroke,
}

pub struct Panel {
    pub title: String,
    pub curves: Vec<Curve>,
}

#[derive(Default)]
pub struct Figure {
    pub x_label: String,
    pub y_label: String,
    pub caption: String,
    pub log_x: bool,
    pub log_y: bool,
    /// Names for x = 1, 2, ..., if the axis is not numeric.
    pub ticks: Vec<String>,
    pub panels: Vec<Panel>,
}

impl Figure {
    /// Writes a PNG if the path ends in `.png`, and otherwise an SVG.
    pub fn save(&self, path: &Path) -> Result<()> {
        let shown = &self.panels[..self.panels.len().min(MOST_PANELS)];
        let mut legend = Vec::new();
        let (plots, layouts) = shown.iter().map(|panel| self.panel(panel, &mut legend)).unzip();
        let columns = if shown.len() <= 3 { shown.len() } else { (shown.len() - 1).isqrt() + 1 };
        let (width, height) = if shown.len() == 1 { (680.0, 460.0) } else { (430.0, 330.0) };
        let mut caption = self.caption.clone();
        if shown.len() < self.panels.len() {
            caption += &format!(" (the first {} of {} panels; see plot --only)", shown.len(), self.panels.len());
        }
        let mut figure = kuva::render::figure::Figure::new(shown.len().div_ceil(columns), columns)
            .with_plots(plots)
            .with_layouts(layouts)
            .with_cell_size(width, height)
            .with_shared_legend()
            .with_shared_legend_entries(legend.into_iter().map(|(_, entry)| entry).collect());
        if !caption.is_empty() {
            figure = figure.with_title(caption.trim()).with_title_size(13);
        }
        let scene = figure.render();
        write_atomically(path, |out| {
            match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
                true => out.write_all(
                    &kuva::PngBackend::new().with_scale(2.0).render_scene(&scene).map_err(std::io::Error::other)?,
                ),
                false => out.write_all(SvgBackend.render_scene(&scene).as_bytes()),
            }
        })
    }

    fn panel(&self, panel: &Panel, legend: &mut Vec<(String, LegendEntry)>) -> (Vec<Plot>, Layout) {
        let (mut bands, mut marks) = (Vec::new(), Vec::new());
        let (mut x_range, mut y_range) = (Extent::new(self.log_x), Extent::new(self.log_y));
        // On a log axis, a band that reaches zero runs off the bottom.
        let values = panel.curves.iter().flat_map(|curve| curve.band.iter().flatten().chain([&curve.y])).flatten();
        let least = values.copied().filter(|&value| value > 0.0).fold(f64::INFINITY, f64::min);
        let bottom = libm::exp10(libm::log10(least).floor());
        for curve in &panel.curves {
            let LegendEntry { color, dasharray, shape, .. } = legend_entry(curve, legend);
            // A log axis has no place for zero.
            let kept: Vec<usize> =
                (0..curve.x.len()).filter(|&at| x_range.allows(curve.x[at]) && y_range.allows(curve.y[at])).collect();
            let pick = |values: &[f64]| kept.iter().map(|&at| values[at]).collect::<Vec<f64>>();
            let (x, y) = (pick(&curve.x), pick(&curve.y));
            x_range.cover(&x);
            y_range.cover(&y);
            let ends = curve.band.as_ref().map(|ends| ends.each_ref().map(|end| pick(end)));
            if let Some([mut low, high]) =
                ends.filter(|ends| x.len() > 1 && !ends.iter().flatten().any(|end| end.is_nan()))
            {
                low.iter_mut().filter(|low| !y_range.allows(**low)).for_each(|low| *low = bottom);
                let high: Vec<f64> = high.iter().zip(&low).map(|(high, low)| high.max(*low)).collect();
                y_range.cover(&low);
                y_range.cover(&high);
                bands.push(Plot::Band(BandPlot::new(x.clone(), low, high).with_color(&color).with_opacity(0.18)));
            }
            let points: Vec<(f64, f64)> = x.into_iter().zip(y).collect();
            let is_line = !matches!(curve.stroke, Stroke::Dots | Stroke::Target) && points.len() > 1;
            if is_line {
                let style = dasharray.map_or(LineStyle::Solid, LineStyle::Custom);
                marks.push(Plot::Line(
                    LinePlot::new()
                        .with_data(points.clone())
                        .with_color(&color)
                        .with_stroke_width(1.8)
                        .with_line_style(style),
                ));
            }
            let is_dotted = !is_line || curve.stroke == Stroke::Marked;
            let (marker, size, every) = match shape {
                LegendShape::Marker(marker) if is_dotted => (marker, if is_line { 4.0 } else { 7.0 }, 1),
                LegendShape::Marker(marker) => (marker, 4.0, points.len().div_ceil(14)),
                _ => (MarkerShape::Circle, 3.0, usize::from(is_dotted)),
            };
            if every > 0 && !points.is_empty() {
                let dots = ScatterPlot::new().with_data(points.into_iter().rev().step_by(every));
                marks.push(Plot::Scatter(dots.with_color(color).with_marker(marker).with_size(size)));
            }
        }
        bands.append(&mut marks);

        let (x_span, y_span) = (x_range.span(), y_range.span());
        let mut layout = Layout::new(x_span, y_span)
            .with_title(literal(&panel.title, if self.panels.len() == 1 { 72 } else { 44 }))
            .with_title_size(14)
            .with_x_label(literal(&self.x_label, 44))
            .with_y_label(&self.y_label);
        (layout.log_x, layout.log_y) = (self.log_x, self.log_y);
        (layout.data_x_range, layout.data_y_range) = (Some(x_span), Some(y_span));
        let format = || TickFormat::Custom(std::sync::Arc::new(tick_text));
        layout = layout.with_x_tick_format(format()).with_y_tick_format(format());
        if !self.ticks.is_empty() {
            let end = self.ticks.len() as f64 + 0.5;
            layout = layout
                .with_x_categories(self.ticks.iter().map(|tick| literal(tick, 16)).collect())
                .with_x_axis_min(0.5)
                .with_x_axis_max(end);
        }
        (bands, layout)
    }
}

/// A label looks the same in every panel.
fn legend_entry(curve: &Curve, legend: &mut Vec<(String, LegendEntry)>) -> LegendEntry {
    if let Some((_, entry)) = legend.iter().find(|(label, _)| *label == curve.label) {
        return entry.clone();
    }
    let turn = legend.iter().filter(|(_, entry)| entry.color != GREY).count();
    let marker = (turn / COLOURS.len()).checked_sub(1).map(|round| MARKERS[round % MARKERS.len()]);
    let (color, dash, shape) = match curve.stroke {
        Stroke::Line | Stroke::Marked => {
            (COLOURS[turn % COLOURS.len()], None, marker.map_or(LegendShape::Line, LegendShape::Marker))
        }
        Stroke::Reference => (GREY, Some("6 5"), LegendShape::Line),
        Stroke::Dots => ("#000000", None, LegendShape::Circle),
        Stroke::Target => (COLOURS[1], None, LegendShape::Marker(MarkerShape::Triangle)),
    };
    let entry =
        LegendEntry { label: literal(&curve.label, 60), color: color.into(), shape, dasharray: dash.map(String::from) };
    legend.push((curve.label.clone(), entry.clone()));
    entry
}

/// Text that fits, and that kuva will not typeset as mathematics.
fn literal(text: &str, most: usize) -> String {
    let characters: Vec<char> = text.chars().collect();
    let fitting = match characters.len().checked_sub(most) {
        Some(excess @ 1..) => [&characters[..most / 2], &['…'], &characters[most / 2 + excess + 1..]].concat(),
        _ => characters,
    };
    String::from_iter(fitting).replace('$', "\\$")
}

fn tick_text(value: f64) -> String {
    // Twelve digits hide the rounding in a tick's position.
    let value: f64 = format!("{value:.11e}").parse().unwrap_or(value);
    let short = format!("{value:e}");
    match value.abs() {
        0.0 => "0".into(),
        1e-3..1e5 => value.to_string(),
        1e5..1e12 if short.len() > value.to_string().len() => value.to_string(),
        _ => short,
    }
}

/// The range of one axis.
struct Extent {
    low: f64,
    high: f64,
    is_log: bool,
}

impl Extent {
    fn new(is_log: bool) -> Self {
        Self { low: f64::INFINITY, high: f64::NEG_INFINITY, is_log }
    }

    fn allows(&self, value: f64) -> bool {
        value.is_finite() && (!self.is_log || value > 0.0)
    }

    fn cover(&mut self, values: &[f64]) {
        (self.low, self.high) =
            values.iter().fold((self.low, self.high), |(low, high), &value| (low.min(value), high.max(value)));
    }

    /// Never empty, and from zero where the data come near it.
    fn span(&self) -> (f64, f64) {
        let (low, high) = if self.low <= self.high { (self.low, self.high) } else { (1.0, 1.0) };
        let size = low.abs().max(high.abs());
        match high - low {
            width if width <= 1e-9 * size && self.is_log => (low / 2.0, high * 2.0),
            _ if size < 1e-200 && !self.is_log => (0.0, 1.0),
            width if width <= 1e-9 * size => (low - 0.1 * size, high + 0.1 * size),
            width if !self.is_log && low > 0.0 && low < 0.3 * width => (0.0, high),
            _ => (low, high),
        }
    }
}
