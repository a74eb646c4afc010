//! The one time range that all tracks share, and the selection in it.

use frameglass_backend::analysis::Stutter;
use frameglass_backend::store::Table;
use frameglass_backend::time::{MILLISECOND, SECOND, Span};

const LIVE_LENGTH_NS: i64 = 10 * SECOND;
const SHORTEST_NS: i64 = MILLISECOND / 2;
/// A frame is shown with this many of its own lengths on each side.
const FRAME_MARGIN: i64 = 4;

pub struct View {
    pub span: Span,
    /// All that there is to see.
    pub extent: Span,
    /// Times are labelled from here.
    pub origin_ns: i64,
    /// Whether the right edge moves with the present.
    pub is_following: bool,
    pub selection: Option<Span>,
}

impl View {
    pub fn following(now_ns: i64) -> Self {
        Self {
            span: Span::new(now_ns - LIVE_LENGTH_NS, now_ns),
            is_following: true,
            ..Self::still(Span::new(now_ns, now_ns + 1))
        }
    }

    pub fn still(extent: Span) -> Self {
        Self { span: extent, extent, origin_ns: extent.start_ns, is_following: false, selection: None }
    }

    /// What statistics are about.
    pub fn range(&self) -> Span {
        self.selection.unwrap_or(self.span)
    }

    pub fn set_extent(&mut self, extent: Span) {
        self.extent = extent;
        self.place(if self.is_following { extent.end_ns } else { self.span.end_ns }, self.span.length_ns());
    }

    /// A file of PC samples may be only microseconds long.
    fn shortest_ns(&self) -> i64 {
        (self.extent.length_ns() / 10).clamp(1000, SHORTEST_NS)
    }

    /// Keeps the view on the data. One that is longer than the data ends where that does.
    fn place(&mut self, end_ns: i64, length_ns: i64) {
        let length_ns =
            length_ns.clamp(self.shortest_ns(), self.extent.length_ns().max(LIVE_LENGTH_NS).max(self.span.length_ns()));
        let end_ns = end_ns
            .max(self.extent.start_ns + length_ns.min(self.span.end_ns - self.extent.start_ns))
            .min(self.extent.end_ns);
        self.span = Span::new(end_ns - length_ns, end_ns);
    }

    /// A factor above 1 zooms in. A following view goes on following, and so zooms at its right edge.
    pub fn zoom(&mut self, factor: f64, anchor_ns: i64) {
        let anchor_ns = if self.is_following { self.span.end_ns } else { anchor_ns };
        let length_ns = ((self.span.length_ns() as f64 / factor) as i64).max(self.shortest_ns());
        let after_anchor = (self.span.end_ns - anchor_ns) as f64 / self.span.length_ns() as f64;
        self.place(anchor_ns + (after_anchor * length_ns as f64) as i64, length_ns);
    }

    pub fn pan(&mut self, distance_ns: i64) {
        self.show(Span::new(self.span.start_ns + distance_ns, self.span.end_ns + distance_ns));
    }

    pub fn show(&mut self, span: Span) {
        self.is_following = false;
        self.place(span.end_ns, span.length_ns());
    }

    pub fn show_frame(&mut self, frame: Span) {
        self.selection = Some(frame);
        self.show(frame.widened(FRAME_MARGIN * frame.length_ns()));
    }

    /// Shows the stutter before or after the selection, or else the first or last one from the edge of the view.
    pub fn step_stutter(&mut self, stutters: &[Stutter], is_forward: bool) {
        let mut spans = stutters.iter().map(|stutter| stutter.span).filter(|span| self.extent.contains(*span));
        let found = match is_forward {
            true => spans.find(|span| span.start_ns >= self.selection.map_or(self.span.start_ns, |it| it.end_ns)),
            false => spans.rfind(|span| span.end_ns <= self.selection.map_or(self.span.end_ns, |it| it.start_ns)),
        };
        found.into_iter().for_each(|span| self.show_frame(span));
    }

    /// Selects the frame before or after the selection, or else the one in the middle.
    pub fn step_frame(&mut self, stream: &Table, is_forward: bool) {
        let time_ns = match self.selection {
            Some(selection) if is_forward => selection.end_ns,
            Some(selection) => selection.start_ns - 1,
            None => self.span.start_ns.midpoint(self.span.end_ns),
        };
        let Some(frame) = stream.frames(Span::new(time_ns, time_ns + 1)).next() else { return };
        (self.selection, self.is_following) = (Some(frame.span), false);
        self.pan((frame.span.start_ns - self.span.start_ns).min(0) + (frame.span.end_ns - self.span.end_ns).max(0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minute() -> View {
        View::still(Span::new(100 * SECOND, 160 * SECOND))
    }

    #[test]
    fn zooming_keeps_the_time_under_the_pointer() {
        let mut view = minute();
        view.zoom(3.0, 130 * SECOND);
        assert_eq!(view.span, Span::new(120 * SECOND, 140 * SECOND));
        view.zoom(0.001, 139 * SECOND);
        assert_eq!(view.span, view.extent);
    }

    #[test]
    fn panning_stops_at_the_data_and_leaves_live_mode() {
        let mut view = View::following(100 * SECOND);
        view.set_extent(minute().extent);
        view.pan(-999 * SECOND);
        view.set_extent(Span::new(100 * SECOND, 170 * SECOND));
        assert_eq!((view.span, view.is_following), (Span::new(100 * SECOND, 110 * SECOND), false));
    }
}
