//! Exporting what is shown, or the recording that was just made.

use std::io::Write;
use std::path::{Path, PathBuf};

use eframe::egui::{Grid, Ui};
use frameglass_backend::event::TableId;
use frameglass_backend::export::{self, By, Choice, Export, Format, Progress};
use frameglass_backend::report::html;
use frameglass_backend::session::Recording;
use frameglass_backend::store::Store;
use frameglass_backend::time::{MILLISECOND, SECOND};

use super::{Field, buttons_ui};
use crate::format;
use crate::ui::page::Page;
use crate::ui::{App, Output, Picture, theme};

const ROWS: [(By, &str); 4] = [
    (By::Frame, "Frame"),
    (By::Sample, "Sample"),
    (By::Period(100 * MILLISECOND), "100 ms"),
    (By::Period(SECOND), "Second"),
];

#[derive(Clone, Copy, PartialEq)]
enum Part {
    LastRecording,
    Everything,
    /// The selection, or else what is on view.
    Range,
}

pub struct ExportDialog {
    path: Field,
    output: Output,
    by: By,
    part: Part,
    has_every_counter: bool,
    last_recording: Option<PathBuf>,
}

fn choices_ui<T: Copy + PartialEq>(
    ui: &mut Ui,
    name: &str,
    value: &mut T,
    choices: impl IntoIterator<Item = (T, impl AsRef<str>)>,
) {
    ui.label(theme::quiet(name));
    ui.horizontal(|ui| {
        choices.into_iter().for_each(|(choice, label)| drop(ui.radio_value(value, choice, label.as_ref())))
    });
    ui.end_row();
}

impl ExportDialog {
    pub fn new(page: &Page, last_recording: Option<PathBuf>) -> Self {
        let last_recording = last_recording.filter(|_| page.data.monitor().is_some());
        let name = last_recording
            .as_ref()
            .and_then(|path| path.file_stem())
            .map_or_else(|| page.data.name(), |stem| stem.to_string_lossy().into());
        let is_table = page.data.path().is_some_and(|path| Output::of_path(path).is_some());
        Self {
            path: Field::new(format!("~/{name}{}.csv", if is_table { "-export" } else { "" })),
            output: Output::default(),
            by: if page.stream.is_some() { By::Frame } else { By::Sample },
            part: match (page.view.selection, &last_recording) {
                (Some(_), _) => Part::Range,
                (None, Some(_)) => Part::LastRecording,
                (None, None) => Part::Everything,
            },
            has_every_counter: true,
            last_recording,
        }
    }

    pub fn with_output(mut self, output: Output) -> Self {
        self.output = output;
        self.suit_extension();
        self
    }

    fn suit_extension(&mut self) {
        let typed = PathBuf::from(self.path.text.trim());
        let stem = if Output::of_path(&typed).is_some() { typed.with_extension("") } else { typed };
        self.set_path(&stem.with_added_extension(self.output.extensions()[0]));
    }

    /// Gives the chosen data, with the page's formulas, and its stream. Opening the last recording may take a while.
    fn source(&self, page: &Page) -> impl FnOnce() -> anyhow::Result<(Store, Option<TableId>)> + use<> {
        let recorded = self.last_recording.clone().filter(|_| self.part == Part::LastRecording);
        let (data, shown_stream, formulas) = (page.data.clone(), page.stream, page.formulas.clone());
        move || {
            let mut store = match &recorded {
                Some(path) => Recording::open(path)?.store,
                None => data.snapshot().into_owned(),
            };
            store.setup.formulas = formulas;
            let stream = shown_stream.filter(|id| store.table(*id).is_some()).or(store.choose_stream(None)?);
            Ok((store, stream))
        }
    }

    fn start_report(&self, app: &mut App, path: PathBuf) {
        let page = app.page();
        let (source, tracks, range) =
            (self.source(page), page.tracks.clone(), (self.part == Part::Range).then(|| page.view.range()));
        app.jobs.start_writing(move || {
            let (store, stream) = source()?;
            Ok(html::save(&path, &html::of_range(&store, stream, range, &tracks)).map(|()| path)?)
        });
    }

    pub(super) fn set_path(&mut self, path: &Path) {
        self.path.text = path.display().to_string();
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, app: &mut App) {
        ui.heading("Export");
        self.format_ui(ui);
        if self.output != Output::Picture {
            Grid::new("export").spacing([12.0, 6.0]).show(ui, |ui| self.contents_ui(ui, app.page()));
        }
        let (is_entered, browses) = self.path.path_ui(ui, "Path of the file");
        let path = self.path.path();
        if !self.output.suits(&path) {
            self.output = Output::of_path(&path).unwrap_or(self.output);
        }
        if browses {
            let (name, output) = (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), self.output);
            app.browse(move |chooser| {
                chooser.set_file_name(name).add_filter(output.name(), output.extensions()).save_file()
            });
        }
        let exists = path.is_file();
        if exists {
            ui.colored_label(theme::orange(), "This file exists already");
        }
        if buttons_ui(ui, if exists { "Replace" } else { "Export" }) || (is_entered && !exists) {
            match self.output {
                Output::Data(format) => self.start(app, format, path),
                Output::Picture => start_picture(app, path),
                Output::Report => self.start_report(app, path),
            }
            ui.close();
        }
    }

    fn format_ui(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            for output in Output::all() {
                if ui.selectable_value(&mut self.output, output, output.name()).changed() {
                    self.suit_extension();
                }
            }
        });
        ui.label(theme::quiet(self.output.about()));
    }

    fn contents_ui(&mut self, ui: &mut Ui, page: &Page) {
        let range = format!(
            "{}, {}",
            if page.view.selection.is_some() { "The selection" } else { "In view" },
            format::length(page.view.range().seconds())
        );
        let everything = if page.data.monitor().is_some() { "All live history" } else { "Everything" };
        let last = self.last_recording.as_ref().map(|_| (Part::LastRecording, "The last recording"));
        choices_ui(
            ui,
            "Time",
            &mut self.part,
            last.into_iter().chain([(Part::Everything, everything), (Part::Range, &range)]),
        );
        let Output::Data(format) = self.output else { return };
        choices_ui(
            ui,
            "Counters",
            &mut self.has_every_counter,
            [(true, "All that were recorded"), (false, "Those of the tracks")],
        );
        if has_rows(format) {
            let rows = ROWS.into_iter().filter(|(by, _)| *by != By::Frame || page.stream.is_some());
            choices_ui(ui, "A row for each", &mut self.by, rows);
        }
    }

    fn start(&self, app: &mut App, format: Format, path: PathBuf) {
        let (page, progress) = (app.page(), Progress::default());
        let mut choice = Choice {
            format,
            by: has_rows(format).then_some(self.by),
            counters: Vec::new(),
            range: (self.part == Part::Range).then(|| page.view.range()),
        };
        let tracks = (!self.has_every_counter).then(|| page.tracks.clone());
        let (source, data) = (self.source(page), page.data.clone());
        app.toasts.exports.push((path.clone(), progress.clone()));
        let (target, watched) = (path.clone(), progress.clone());
        let export = move || -> anyhow::Result<String> {
            let (store, stream) = source()?;
            if let Some(tracks) = tracks {
                let catalogue = store.catalogue();
                let ids = tracks.into_iter().map(|pick| pick.id);
                choice.counters = ids.filter(|id| format.takes(id) && catalogue.value(id).is_some()).collect();
                anyhow::ensure!(!choice.counters.is_empty(), "no track has a counter that this export can hold");
            }
            Ok(Export::new(&store, stream, &choice)?.save(&target, data.path().map(PathBuf::as_path), &progress)?)
        };
        app.jobs.start("Exporting", export, move |app, exported| {
            app.toasts.exports.retain(|(other, _)| *other != path);
            match exported {
                Ok(confirmation) => app.toasts.confirm(confirmation),
                Err(_) if watched.is_cancelled() => {
                    app.toasts.confirm("Cancelled the export; nothing was written".to_owned())
                }
                Err(error) => app.toasts.error(error),
            }
        });
    }
}

fn has_rows(format: Format) -> bool {
    !matches!(format, Format::Perfetto | Format::MangoHud)
}

fn start_picture(app: &mut App, path: PathBuf) {
    let picture = Picture::of_page(app.page());
    app.jobs.start_writing(move || {
        let png = picture.png()?;
        Ok(export::save(&path, None, |file| file.write_all(&png)).map(|()| path)?)
    });
}
