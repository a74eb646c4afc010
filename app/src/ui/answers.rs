//! What the analysis says of a page: of all its frames, and of the range that is selected or on view.

use std::sync::Arc;

use eframe::egui::{self, Label, Ui, vec2};
use frameglass_backend::analysis::{Analyst, Findings, Stutter, Summary};
use frameglass_backend::event::TableId;
use frameglass_backend::store::{Focus, Table};
use frameglass_backend::time::{SECOND, Span};

use super::background::Background;
use super::data::Data;
use super::statistics::Figures;
use super::theme;
use super::view::View;
use crate::format;

/// The newest frames are judged again, since slow sensors and later frames still add to their evidence.
const UNSETTLED_NS: i64 = 3 * SECOND;

#[derive(Default)]
pub struct Judged {
    stream: Option<TableId>,
    settled_ns: i64,
    pub findings: Findings,
}

/// About one range.
pub struct Answer {
    pub range: Span,
    pub figures: Figures,
    pub summary: Option<Summary>,
    /// If the range is exactly one.
    pub stutter: Option<Stutter>,
}

#[derive(Default)]
pub struct Answers {
    /// By the stream and its number of frames.
    judged: Background<(Option<TableId>, Option<Span>), Judged>,
    /// By the range, and the findings that it was worked out from.
    answer: Background<(Span, usize), Answer>,
}

impl Answers {
    pub fn get(
        &mut self,
        ctx: &egui::Context,
        data: &Data,
        focus: Focus<'_>,
        view: &View,
    ) -> (Arc<Judged>, Option<Arc<Answer>>) {
        let stream = focus.stream_id();
        let judged = self.judged.get(ctx, (stream, focus.stream.and_then(Table::span)), |before| {
            let data = data.clone();
            move || judge(data.snapshot().focus(stream), before.filter(|before| before.stream == stream))
        });
        let Some(judged) = judged.filter(|judged| judged.stream == stream) else {
            self.answer = Background::default();
            return (Arc::default(), None);
        };
        let range = view.range();
        let answer = self.answer.get(ctx, (range, Arc::as_ptr(&judged).addr()), |_| {
            let (data, judged) = (data.clone(), judged.clone());
            move || answer(data.snapshot().focus(stream), &judged.findings, range)
        });
        (judged, answer)
    }
}

fn judge(focus: Focus<'_>, before: Option<Arc<Judged>>) -> Judged {
    let Some((stream, span)) = focus.stream.and_then(|stream| Some((stream, stream.span()?))) else {
        return Judged { stream: focus.stream_id(), ..Judged::default() };
    };
    let from_ns = before.as_ref().map_or(0, |before| before.settled_ns).max(span.start_ns);
    let mut findings =
        before.map(|before| before.findings.within(Span::new(span.start_ns, from_ns))).unwrap_or_default();
    findings.append(Analyst::new(focus).findings(Span::new(from_ns, span.end_ns)));
    let unsettled = stream.frames(Span::new(span.end_ns - UNSETTLED_NS, span.end_ns)).next();
    Judged { stream: Some(stream.spec.id), settled_ns: unsettled.map_or(0, |frame| frame.span.start_ns), findings }
}

pub fn answer(focus: Focus<'_>, findings: &Findings, range: Span) -> Answer {
    let analyst = Analyst::new(focus);
    let stutter = findings.stutters_in(range).iter().find(|stutter| stutter.span == range);
    Answer {
        range,
        figures: Figures::of(focus, findings, range),
        summary: analyst.summary(findings, range),
        stutter: stutter.map(|stutter| Stutter { suspects: analyst.suspects(stutter), ..stutter.clone() }),
    }
}

impl Answer {
    /// The answer in a sentence, and below it the evidence or what helps.
    pub fn headline_ui(&self, ui: &mut Ui) {
        let (colour, headline, detail) = match (&self.stutter, &self.summary) {
            (Some(stutter), _) => {
                let [took, usual] = [stutter.frame_ms, stutter.usual_ms].map(|ms| format::quantity(ms, "ms"));
                let headline =
                    format!("{}: frame {} took {took} instead of {usual}", stutter.cause.label(), stutter.frame);
                (theme::vermilion(), headline, stutter.evidence.as_str())
            }
            (None, Some(summary)) => {
                (theme::colour_of_limit(summary.limited_by), summary.headline.clone(), summary.advice)
            }
            (None, None) => (theme::dim(), "No frames in this range".to_owned(), ""),
        };
        ui.horizontal(|ui| {
            let (_, bar) = ui.allocate_space(vec2(4.0, theme::ANSWER_HEIGHT));
            ui.painter().rect_filled(bar, 2, colour);
            ui.vertical(|ui| {
                ui.spacing_mut().item_spacing.y = 1.0;
                // The compact window has room for the main finding only.
                let is_narrow = ui.available_width() < theme::DIALOG_WIDTH;
                let headline = headline.split("; ").next().filter(|_| is_narrow).unwrap_or(&headline);
                ui.add(Label::new(theme::strong(headline).font(theme::ANSWER)).truncate());
                ui.add(Label::new(theme::quiet(detail)).truncate());
            });
        });
    }
}
