//! The scaling curve as an SVG image: tokens beside the share on offer, and accuracy, over the number of skills.

use std::fmt::Write;

use crate::cost::sweep::{Curve, Point};
use crate::cost::{Strategy, StrategyPoint};
use crate::privacy::Masked;
use crate::report::terminal::{safe, shorten};
use crate::text::{count, escape_xml, percent, thousands};

const PANEL_WIDTH: f64 = 500.0;
const PANEL_HEIGHT: f64 = 350.0;

/// The room above the panels, for the title.
const HEADER: f64 = 36.0;

/// The edges of the plot in its panel. The lines' names stand to its right.
const LEFT: f64 = 84.0;
const RIGHT: f64 = 376.0;
const TOP: f64 = 44.0;
const BOTTOM: f64 = 298.0;

const LINE_HEIGHT: f64 = 15.0;

/// Okabe and Ito's colours, which stay apart for colour-blind readers, and lighter ones for a dark page.
const STYLE: &str = "<style>\
    svg{color:#24292f}text{fill:currentColor}.page{fill:#fff}.padded{fill:#f0f2f5}.grid{stroke:#d8dde3}.note{color:#57606a}\
    .c0{color:#0072b2}.c1{color:#c55400}.c2{color:#b0508a}.c3{color:#00805d}.c4{color:#24292f}.c5{color:#9a6900}.c6{color:#6e7781}\
    @media (prefers-color-scheme:dark){\
    svg{color:#e6edf3}.page{fill:#0d1117}.padded{fill:#1b212a}.grid{stroke:#343b45}.note{color:#9da7b3}\
    .c0{color:#56b4e9}.c1{color:#ff9248}.c2{color:#e39bc4}.c3{color:#2fd3a0}.c4{color:#e6edf3}.c5{color:#f0e442}.c6{color:#9da7b3}}\
    </style>";
const COLOURS: usize = 7;

struct Series {
    name: String,
    colour: usize,
    /// It is a part of the line that has its colour.
    is_dashed: bool,
    /// For each size that has a figure: the size, the figure, and the figure in words.
    points: Vec<(usize, f64, String)>,
}

struct Panel {
    title: String,
    /// Ascending figures with their labels, from the bottom edge to the top.
    ticks: Vec<(f64, String)>,
    series: Vec<Series>,
}

impl Panel {
    fn of_shares(title: &str, series: Vec<Series>) -> Self {
        let ticks = (0..=4).map(|quarter| (f64::from(quarter) / 4.0, format!("{}%", quarter * 25))).collect();
        Self { title: title.to_owned(), ticks, series }
    }

    /// The figures are logarithms.
    fn of_tokens(title: &str, series: Vec<Series>) -> Self {
        let powers = series.iter().flat_map(|series| &series.points).map(|(_, power, _)| *power as u32);
        let (low, high) = (powers.clone().min().unwrap_or(0), powers.max().unwrap_or(0) + 1);
        let ticks = (low..=high).map(|power| (f64::from(power), thousands(10_usize.pow(power)))).collect();
        Self { title: format!("{title} (log scale)"), ticks, series }
    }

    fn y(&self, figure: f64) -> f64 {
        let (low, high) = (self.ticks[0].0, self.ticks[self.ticks.len() - 1].0);
        BOTTOM - (BOTTOM - TOP) * (figure - low) / (high - low)
    }
}

/// A `brief` chart has only its first row.
pub(crate) fn chart(curve: &Masked<Curve>, brief: bool) -> String {
    let mut panels = vec![conversation(curve), on_offer(curve)];
    if !brief {
        panels.extend([first_turn(curve), accuracy(curve)]);
    }
    panels.retain(|panel| !panel.series.is_empty());
    let (notes, title) = (notes(curve), escaped(&super::title(&curve.basis)));
    let foot = HEADER + PANEL_HEIGHT * panels.len().div_ceil(2) as f64;
    let (width, height) = (2.0 * PANEL_WIDTH, foot + (LINE_HEIGHT + 2.0) * (notes.len() + 1) as f64);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         role=\"img\" font-family=\"sans-serif\" font-size=\"12\">\n<title>{title}</title>\n{STYLE}\n\
         <rect class=\"page\" width=\"{width}\" height=\"{height}\"/>\n<text x=\"20\" y=\"26\" font-size=\"13\">{title}</text>\n"
    );
    let sizes: Vec<_> = curve.points.iter().map(|point| point.skills).collect();
    for (index, panel) in panels.iter().enumerate() {
        let (left, top) = (PANEL_WIDTH * (index % 2) as f64, HEADER + PANEL_HEIGHT * (index / 2) as f64);
        let _ = writeln!(svg, "<g transform=\"translate({left} {top})\">");
        shade_padding(&mut svg, curve.basis.skills, &sizes);
        axes(&mut svg, panel, &sizes);
        lines(&mut svg, panel, &sizes);
        svg.push_str("</g>\n");
    }
    for (line, note) in (1..).zip(notes) {
        let y = foot + (LINE_HEIGHT + 2.0) * f64::from(line);
        let _ = writeln!(svg, "<text class=\"note\" x=\"20\" y=\"{y}\">{}</text>", escaped(&note));
    }
    svg + "</svg>\n"
}

fn notes(curve: &Curve) -> Vec<String> {
    let tiers = format!(
        "Tiered and shortlist list {}. What was read or offered stays in the conversation. The shortlist is by {}.",
        count(curve.tier_a, "skill"),
        shorten(&curve.shortlist_router, 18)
    );
    let offer = format!(
        "On offer is not yet chosen: described, in the resolver or on the shortlist, within a window of {} tokens. A bare name does not count.",
        thousands(curve.context_window)
    );
    let padding = super::curve::padding(curve).map(|padding| format!("{padding} Those sizes are shaded."));
    let has_no_cases = curve.points.iter().all(|point| point.hook.cases == 0);
    let assumed = has_no_cases.then(|| {
        "With no cases, descriptions stand in for requests, and the shortlist has no share.".to_owned()
    });
    let notice = curve.notice.as_deref().map(|notice| shorten(notice, 150).into_owned());
    let everyday = curve.points.last().map(|Point { hook, .. }| {
        let rate = match hook.offers.everyday.of {
            0 => "The hook's rate on everyday prompts is not measured, as there are no null cases.",
            _ => "Everyday prompts: the share of null cases that get a shortlist, where less is better.",
        };
        format!("{rate} Tokens assume that {} of turns need a skill.", percent(Some(hook.skill_share)))
    });
    [tiers, offer].into_iter().chain(everyday).chain(padding).chain(assumed).chain(notice).collect()
}

fn escaped(text: &str) -> String {
    escape_xml(&safe(text))
}

/// `None` when no size has a figure.
fn series(
    curve: &Curve,
    name: &str,
    colour: usize,
    figure: impl Fn(&Point) -> Option<(f64, String)>,
) -> Option<Series> {
    let point = |point: &Point| figure(point).map(|(figure, words)| (point.skills, figure, words));
    let points: Vec<_> = curve.points.iter().filter_map(point).collect();
    (!points.is_empty()).then(|| Series { name: name.to_owned(), colour, is_dashed: false, points })
}

fn share(share: f64) -> (f64, String) {
    (share, percent(Some(share)))
}

fn tokens(tokens: usize) -> Option<(f64, String)> {
    (tokens > 0).then(|| ((tokens as f64).log10(), thousands(tokens)))
}

/// A strategy has the same colour in every panel.
fn by_strategy(
    curve: &Curve,
    strategies: &[Strategy],
    figure: impl Fn(&StrategyPoint) -> Option<(f64, String)>,
) -> Vec<Series> {
    let line = |(colour, strategy): (usize, &Strategy)| {
        series(curve, strategy.name(), colour, |point| figure(point.strategy(*strategy)?))
    };
    strategies.iter().enumerate().filter_map(line).collect()
}

fn conversation(curve: &Curve) -> Panel {
    let mut lines = by_strategy(curve, &Strategy::RIVALS, |strategy| tokens(strategy.mean_turn_tokens));
    let colour = Strategy::RIVALS.len() - 1;
    let hook = series(curve, "hook's new text", colour, |point| tokens(point.hook.tokens.round() as usize));
    lines.extend(hook.map(|hook| Series { is_dashed: true, ..hook }));
    Panel::of_tokens(&format!("Tokens per turn, over {}", count(curve.turns.into(), "turn")), lines)
}

fn on_offer(curve: &Curve) -> Panel {
    let mut lines = by_strategy(curve, &Strategy::RIVALS, |strategy| strategy.on_offer.map(share));
    let colour = Strategy::RIVALS.len() - 1;
    let everyday =
        series(curve, "everyday prompts", colour, |point| point.hook.offers.everyday.rate.map(share));
    lines.extend(everyday.map(|everyday| Series { is_dashed: true, ..everyday }));
    Panel::of_shares("Requests whose skill was on offer", lines)
}

fn first_turn(curve: &Curve) -> Panel {
    let all =
        [&Strategy::RIVALS[..], &[Strategy::FullBody, Strategy::ManifestUncapped, Strategy::Menu]].concat();
    Panel::of_tokens("Tokens of a first turn", by_strategy(curve, &all, |strategy| tokens(strategy.tokens)))
}

fn accuracy(curve: &Curve) -> Panel {
    let routers = curve.points.first().into_iter().flat_map(|point| point.routers.iter().enumerate());
    let lines = routers.filter_map(|(colour, router)| {
        series(curve, &router.name, colour, |point| point.router(&router.name)?.accuracy.map(share))
    });
    Panel::of_shares("Accuracy by router", lines.collect())
}

fn x(size: usize, sizes: &[usize]) -> f64 {
    let log = |size: Option<&usize>| size.map_or(0.0, |size| (*size as f64).ln());
    let (first, last) = (log(sizes.first()), log(sizes.last()));
    LEFT + (RIGHT - LEFT) * if last > first { (log(Some(&size)) - first) / (last - first) } else { 1.0 }
}

fn shade_padding(svg: &mut String, real: usize, sizes: &[usize]) {
    if sizes.last().is_some_and(|largest| *largest > real) {
        let left = if sizes[0] > real { LEFT } else { x(real, sizes) };
        let (width, height) = (RIGHT - left, BOTTOM - TOP);
        let _ = writeln!(
            svg,
            "<rect class=\"padded\" x=\"{left:.1}\" y=\"{TOP}\" width=\"{width:.1}\" height=\"{height}\"/>"
        );
    }
}

fn axes(svg: &mut String, panel: &Panel, sizes: &[usize]) {
    let mut text = |x: f64, y: f64, style: &str, words: &str| {
        let _ = writeln!(svg, "<text x=\"{x:.1}\" y=\"{y:.1}\" {style}>{words}</text>");
    };
    text(20.0, TOP - 18.0, "font-size=\"14\" font-weight=\"bold\"", &panel.title);
    text(
        f64::midpoint(LEFT, RIGHT),
        BOTTOM + 38.0,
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
    for (figure, label) in &panel.ticks {
        text(LEFT - 10.0, panel.y(*figure) + 4.0, "text-anchor=\"end\"", label);
    }
    for y in panel.ticks.iter().map(|(figure, _)| panel.y(*figure)) {
        let _ =
            writeln!(svg, "<line x1=\"{LEFT}\" y1=\"{y:.1}\" x2=\"{RIGHT}\" y2=\"{y:.1}\" class=\"grid\"/>");
    }
}

fn lines(svg: &mut String, panel: &Panel, sizes: &[usize]) {
    let mut labels = Vec::new();
    for series in &panel.series {
        let (name, colour) = (escaped(&shorten(&series.name, 18)), series.colour % COLOURS);
        let place = |(size, figure, _): &(usize, f64, String)| (x(*size, sizes), panel.y(*figure));
        let path: Vec<_> = series.points.iter().map(place).map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        let dashes = if series.is_dashed { " stroke-dasharray=\"4 4\"" } else { "" };
        let _ = writeln!(
            svg,
            "<g class=\"c{colour}\" fill=\"currentColor\">\n\
             <polyline points=\"{}\" fill=\"none\" stroke=\"currentColor\" stroke-width=\"2\"{dashes}/>",
            path.join(" ")
        );
        for point @ (size, _, words) in &series.points {
            let (x, y) = place(point);
            let _ = writeln!(
                svg,
                "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\"><title>{name}, {size} skills: {words}</title></circle>"
            );
        }
        svg.push_str("</g>\n");
        labels.extend(series.points.last().map(|last| (place(last).1 + 4.0, colour, name)));
    }
    labels.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut free_from = 0.0_f64;
    for (wanted, colour, name) in labels {
        let y = wanted.max(free_from);
        free_from = y + LINE_HEIGHT;
        let _ = writeln!(svg, "<text class=\"c{colour}\" x=\"{}\" y=\"{y:.1}\">{name}</text>", RIGHT + 10.0);
    }
}
