//! What an export makes, for the dialog and the command line alike.

use std::path::Path;

use frameglass_backend::export::Format;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    Data(Format),
    Picture,
    Report,
}

impl Default for Output {
    fn default() -> Self {
        Self::Data(Format::default())
    }
}

impl Output {
    pub fn all() -> impl Iterator<Item = Self> {
        Format::ALL.into_iter().map(Self::Data).chain([Self::Picture, Self::Report])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Data(format) => format.name(),
            Self::Picture => "PNG",
            Self::Report => "HTML",
        }
    }

    pub(super) fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Data(format) => format.extensions(),
            Self::Picture => &["png"],
            Self::Report => &["html", "htm"],
        }
    }

    pub(super) fn suits(self, path: &Path) -> bool {
        self.extensions().iter().any(|extension| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(extension)))
    }

    pub fn of_path(path: &Path) -> Option<Self> {
        Self::all().find(|output| output.suits(path))
    }

    pub(super) fn about(self) -> &'static str {
        match self {
            Self::Data(Format::Csv) => "A table for spreadsheets, which Frameglass opens too",
            Self::Data(Format::Json) => "A list with an object for each row",
            Self::Data(Format::Parquet) => "A compact table for pandas, DuckDB and Spark",
            Self::Data(Format::Perfetto) => "A trace of frames and counters for ui.perfetto.dev",
            Self::Data(Format::MangoHud) => "A log of frames and sensors for FlightlessSomething and CapFrameX",
            Self::Report => "A page to share, with the verdict, plots and set-up, and without names or paths",
            Self::Picture => "A picture of the timeline as it is zoomed now, with its figures",
        }
    }
}
