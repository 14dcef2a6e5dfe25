//! Draws a formula in LaTeX as MathML, and a diagram in Mermaid as SVG.
//!
//! A model writes the sources, and the libraries that read them recurse, may panic, and can take
//! very long over a tangled graph. So the host never calls them. It runs [`serve`] in a process of
//! its own, which it can end. What comes out is not trusted either: `client::figures` makes it
//! safe for the page.
//!
//! This crate is internal, and its interface may change in any release.

use std::io::{self, Read, Write};
use std::panic::catch_unwind;

use math_core::{LatexToMathML, MathCoreConfig, MathDisplay};
use mermaid_rs_renderer::{
    LayoutConfig, Theme, compute_layout, measure_svg_dimensions, parse_mermaid, render_svg,
};
use prost::Message;
use protocol::{Drawing, Drawings, Figure, FigureKind, Figures};

/// Labels are measured on the host and shown on another device. These fonts have the same widths,
/// and nearly every device has one of them.
const FONTS: &str = "Arial, Helvetica, Liberation Sans, sans-serif";
const FONT_PIXELS: f32 = 15.0;

/// The theme's own slices are greys that can hardly be told apart.
const PIE_COLOURS: [&str; 12] = [
    "#93c5fd", "#fdba74", "#86efac", "#f9a8d4", "#c4b5fd", "#fde047", "#5eead4", "#fca5a5",
    "#bef264", "#cbd5e1", "#f0abfc", "#d6b98c",
];

/// Models often write these commands, which the library lacks or allows only in an environment.
const MACROS: [(&str, &str); 3] = [
    ("boxed", r"\underline{#1}"),
    ("tag", r"\qquad(\mathrm{#1})"),
    ("textcolor", "{#2}"),
];

/// Reads one `Figures` from `input`, and writes their `Drawings` to `output`.
pub fn serve(mut input: impl Read, mut output: impl Write) -> io::Result<()> {
    let mut request = Vec::new();
    input.read_to_end(&mut request)?;
    let figures = Figures::decode(request.as_slice())?.figures;

    // A panic over one figure must not cost the others.
    let drawings = figures
        .into_iter()
        .filter_map(|figure| catch_unwind(|| draw(figure)).ok()?)
        .collect();
    output.write_all(&Drawings { drawings }.encode_to_vec())?;
    output.flush()
}

/// Returns the figure's drawing, or `None` if its source is not understood.
fn draw(figure: Figure) -> Option<Drawing> {
    let drawing = match figure.kind() {
        FigureKind::InlineFormula => draw_formula(&figure.source, MathDisplay::Inline),
        FigureKind::BlockFormula => draw_formula(&figure.source, MathDisplay::Block),
        FigureKind::Diagram => draw_diagram(&figure.source),
    }?;
    Some(Drawing {
        figure: Some(figure),
        ..drawing
    })
}

fn draw_formula(latex: &str, display: MathDisplay) -> Option<Drawing> {
    let macros = MACROS.map(|(name, body)| (name.to_owned(), body.to_owned()));
    let config = MathCoreConfig {
        macros: macros.into(),
        ..MathCoreConfig::default()
    };
    let converter = LatexToMathML::new(config).ok()?;
    let converted = converter.convert_with_local_state(latex, display);
    Some(Drawing {
        markup: converted.ok()?.mathml,
        ..Drawing::default()
    })
}

fn draw_diagram(mermaid: &str) -> Option<Drawing> {
    // The library's strict parser refuses sound diagrams, such as a sequence that declares only
    // some of its participants.
    let graph = parse_mermaid(mermaid).ok()?.graph;
    if graph
        .nodes
        .values()
        .any(|node| has_swallowed_edge(&node.label))
    {
        return None;
    }
    let theme = Theme {
        font_family: FONTS.to_owned(),
        font_size: FONT_PIXELS,
        pie_colors: PIE_COLOURS.map(str::to_owned),
        ..Theme::modern()
    };
    let config = LayoutConfig::default();

    let layout = compute_layout(&graph, &theme, &config);
    let size = measure_svg_dimensions(&layout, &config, None);
    Some(Drawing {
        figure: None,
        markup: render_svg(&layout, &theme, &config),
        width: size.viewbox_width.ceil() as u32,
        height: size.viewbox_height.ceil() as u32,
    })
}

/// In `A -->|yes| B[One] --> C[Two]`, the library takes all from `One` to `Two` for one label. The
/// source is better than such a drawing.
fn has_swallowed_edge(label: &str) -> bool {
    ["-->", "---", "==>", ".->"].iter().any(|arrow| {
        let before = label.split_once(arrow).map(|(before, _)| before);
        before.is_some_and(|before| {
            before
                .trim_end_matches([' ', '-'])
                .ends_with([']', ')', '}'])
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_after_a_labelled_edge_is_never_drawn_as_one_box() {
        let apart = "flowchart TD\nA -->|yes| B[One]\nB --> C[Two]";
        assert!(draw_diagram(apart).unwrap().markup.contains(">Two<"));

        let chained = draw_diagram("flowchart TD\nA -->|yes| B[One] --> C[Two]");
        assert!(chained.is_none_or(|drawing| drawing.markup.contains(">Two<")));
    }
}
