//! The display's refresh rate, from X11's RandR, which XWayland and gamescope answer too. Asking the kernel would mean
//! opening the card, and so waking it.

use x11rb::connection::Connection;
use x11rb::errors::ReplyError;
use x11rb::protocol::randr::{ConnectionExt, Crtc};
use x11rb::rust_connection::RustConnection;

use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::{Counter, Offer};
use crate::event::{Reason, Subject, TableId};
use crate::monitor::Sink;
use crate::time::Span;

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    // Another root is another machine, whose display this is not.
    let has_display = std::env::var_os("DISPLAY").is_some() && context.root == std::path::Path::new("/");
    has_display.then(|| Box::new(Display) as _)
}

struct Display;

impl Source for Display {
    fn name(&self) -> &'static str {
        "Display"
    }

    fn rates(&self) -> Option<Rates> {
        Some(Rates { usual_hz: 1.0, highest_hz: 1.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        let mut counters = Counter::built_in(include_str!("counters.ron"));
        let is_known = Screen::connect().is_ok_and(|screen| screen.refresh_hz().is_ok_and(|hz| hz.is_some()));
        counters[0].unavailable = (!is_known).then(|| "The display does not say".to_owned());
        Ok(Offer::cheap(counters))
    }

    fn open(&mut self, request: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let screen = Screen::connect()?;
        Ok(Box::new(DisplayReader {
            screen,
            table: sink.open_table(Subject::Machine, &request.counters),
            last_ns: now_ns,
        }))
    }
}

struct Screen {
    connection: RustConnection,
    root: u32,
}

fn gone(error: impl std::fmt::Display) -> Problem {
    Problem::new(Reason::Failed, format!("The display does not answer: {error}"))
}

impl Screen {
    fn connect() -> Result<Self, Problem> {
        let (connection, screen) = x11rb::connect(None).map_err(gone)?;
        Ok(Self { root: connection.setup().roots[screen].root, connection })
    }

    /// Of the primary display, or else the fastest. None of these requests makes the server probe its outputs.
    fn refresh_hz(&self) -> Result<Option<f64>, ReplyError> {
        let resources = self.connection.randr_get_screen_resources_current(self.root)?.reply()?;
        let primary = self.connection.randr_get_output_primary(self.root)?.reply()?.output;
        let display = |crtc: &Crtc| {
            let crtc = self.connection.randr_get_crtc_info(*crtc, resources.config_timestamp).ok()?.reply().ok()?;
            let mode = resources.modes.iter().find(|mode| mode.id == crtc.mode)?;
            let hz = f64::from(mode.dot_clock) / (f64::from(mode.htotal) * f64::from(mode.vtotal));
            hz.is_normal().then(|| (crtc.outputs.contains(&primary), hz))
        };
        let displays = resources.crtcs.iter().filter_map(display);
        Ok(displays.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(_, hz)| hz))
    }
}

struct DisplayReader {
    screen: Screen,
    table: TableId,
    last_ns: i64,
}

impl Reader for DisplayReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        let span = Span::new(std::mem::replace(&mut self.last_ns, now_ns), now_ns);
        sink.push(self.table, span, self.screen.refresh_hz().map_err(gone)?);
        Ok(())
    }
}
