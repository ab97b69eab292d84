//! The scaling curve as an SVG image: accuracy and tokens side by side, over the number of skills.

use std::fmt::Write;

use crate::cost::sweep::{Curve, Point};
use crate::privacy::Masked;
use crate::report::terminal::{safe, shorten};
use crate::text::{escape_xml, percent, thousands};

const PANEL_WIDTH: f64 = 520.0;
const HEIGHT: f64 = 420.0;

/// The edges of the plot in its panel. The lines' names stand to its right.
const LEFT: f64 = 76.0;
const RIGHT: f64 = 384.0;
const TOP: f64 = 84.0;
const BOTTOM: f64 = 364.0;

const LINE_HEIGHT: f64 = 15.0;

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#222222", "#b87d00", "#56b4e9"];

struct Series {
    name: String,
    /// For each size that has a figure: the size, the height from 0 to 1, and the figure in words.
    points: Vec<(usize, f64, String)>,
}

struct Panel {
    title: &'static str,
    /// Heights from 0 to 1, with their labels.
    ticks: Vec<(f64, String)>,
    series: Vec<Series>,
}

pub(crate) fn chart(curve: &Masked<Curve>) -> String {
    let panels: Vec<_> =
        [accuracy(curve), tokens(curve)].into_iter().filter(|panel| !panel.series.is_empty()).collect();
    let (width, title) = (PANEL_WIDTH * panels.len() as f64, escaped(&super::title(&curve.basis)));
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{HEIGHT}\" viewBox=\"0 0 {width} {HEIGHT}\" \
         role=\"img\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#333\">\n<title>{title}</title>\n\
         <rect width=\"{width}\" height=\"{HEIGHT}\" fill=\"#fff\"/>\n<text x=\"20\" y=\"28\" font-size=\"13\">{title}</text>\n"
    );
    let sizes: Vec<_> = curve.points.iter().map(|point| point.skills).collect();
    for (index, panel) in panels.iter().enumerate() {
        let _ = writeln!(svg, "<g transform=\"translate({} 0)\">", PANEL_WIDTH * index as f64);
        axes(&mut svg, panel, &sizes);
        lines(&mut svg, panel, &sizes);
        svg.push_str("</g>\n");
    }
    svg + "</svg>\n"
}

fn escaped(text: &str) -> String {
    escape_xml(&safe(text))
}

fn series(curve: &Curve, name: &str, figure: impl Fn(&Point) -> Option<(f64, String)>) -> Series {
    let points = curve
        .points
        .iter()
        .filter_map(|point| figure(point).map(|(height, words)| (point.skills, height, words)));
    Series { name: name.to_owned(), points: points.collect() }
}

fn accuracy(curve: &Curve) -> Panel {
    let routers = curve.points.first().into_iter().flat_map(|point| point.routers.iter().enumerate());
    let line = |index: usize, point: &Point| {
        point.routers.get(index)?.accuracy.map(|rate| (rate, percent(Some(rate))))
    };
    Panel {
        title: "Accuracy by router",
        ticks: (0..=4).map(|quarter| (f64::from(quarter) / 4.0, format!("{}%", quarter * 25))).collect(),
        series: routers
            .map(|(index, router)| series(curve, &router.name, |point| line(index, point)))
            .collect(),
    }
}

fn tokens(curve: &Curve) -> Panel {
    let counts = curve.points.iter().flat_map(|point| &point.strategies).map(|strategy| strategy.tokens);
    let counts = counts.filter(|tokens| *tokens > 0);
    let (low, high) = (counts.clone().min().unwrap_or(1).ilog10(), counts.max().unwrap_or(1).ilog10() + 1);
    let height = |tokens: usize| ((tokens as f64).log10() - f64::from(low)) / f64::from(high - low);
    let line = |index: usize, point: &Point| {
        let tokens = point.strategies.get(index)?.tokens;
        (tokens > 0).then(|| (height(tokens), thousands(tokens)))
    };
    let strategies = curve.points.first().into_iter().flat_map(|point| point.strategies.iter().enumerate());
    Panel {
        title: "Tokens per turn by strategy (log scale)",
        ticks: (low..=high)
            .map(|power| 10_usize.pow(power))
            .map(|tokens| (height(tokens), thousands(tokens)))
            .collect(),
        series: strategies
            .map(|(index, strategy)| series(curve, strategy.name, |point| line(index, point)))
            .collect(),
    }
}

fn x(size: usize, sizes: &[usize]) -> f64 {
    let log = |size: Option<&usize>| size.map_or(0.0, |size| (*size as f64).ln());
    let (first, last) = (log(sizes.first()), log(sizes.last()));
    LEFT + (RIGHT - LEFT) * if last > first { (log(Some(&size)) - first) / (last - first) } else { 1.0 }
}

fn y(height: f64) -> f64 {
    BOTTOM - (BOTTOM - TOP) * height
}

fn axes(svg: &mut String, panel: &Panel, sizes: &[usize]) {
    let mut text = |x: f64, y: f64, style: &str, words: &str| {
        let _ = writeln!(svg, "<text x=\"{x:.1}\" y=\"{y:.1}\" {style}>{words}</text>");
    };
    text(20.0, TOP - 22.0, "font-size=\"14\" font-weight=\"bold\"", panel.title);
    text(
        f64::midpoint(LEFT, RIGHT),
        BOTTOM + 40.0,
        "text-anchor=\"middle\"",
        "skills in the library (log scale)",
    );
    // From the right, so that of two labels too close together the whole library's stays.
    let mut taken_from = f64::MAX;
    for size in sizes.iter().rev() {
        let (centre, label) = (x(*size, sizes), thousands(*size));
        let half = 4.0 * label.len() as f64;
        if centre + half < taken_from {
            text(centre, BOTTOM + 20.0, "text-anchor=\"middle\"", &label);
            taken_from = centre - half;
        }
    }
    for (height, label) in &panel.ticks {
        text(LEFT - 10.0, y(*height) + 4.0, "text-anchor=\"end\"", label);
    }
    for y in panel.ticks.iter().map(|(height, _)| y(*height)) {
        let _ =
            writeln!(svg, "<line x1=\"{LEFT}\" y1=\"{y:.1}\" x2=\"{RIGHT}\" y2=\"{y:.1}\" stroke=\"#ddd\"/>");
    }
}

fn lines(svg: &mut String, panel: &Panel, sizes: &[usize]) {
    let mut labels = Vec::new();
    for (series, colour) in panel.series.iter().zip(COLOURS.iter().cycle()) {
        let name = escaped(&shorten(&series.name, 18));
        let path: Vec<_> = series
            .points
            .iter()
            .map(|(size, height, _)| format!("{:.1},{:.1}", x(*size, sizes), y(*height)))
            .collect();
        let _ = writeln!(
            svg,
            "<polyline points=\"{}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>",
            path.join(" ")
        );
        for (size, height, words) in &series.points {
            let (x, y) = (x(*size, sizes), y(*height));
            let _ = writeln!(
                svg,
                "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\" fill=\"{colour}\"><title>{name}, {size} skills: {words}</title></circle>"
            );
        }
        labels.extend(series.points.last().map(|(_, height, _)| (y(*height) + 4.0, colour, name)));
    }
    labels.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut free_from = 0.0_f64;
    for (wanted, colour, name) in labels {
        let y = wanted.max(free_from);
        free_from = y + LINE_HEIGHT;
        let _ = writeln!(svg, "<text x=\"{}\" y=\"{y:.1}\" fill=\"{colour}\">{name}</text>", RIGHT + 10.0);
    }
}
