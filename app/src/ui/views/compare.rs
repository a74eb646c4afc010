//! Runs before and after a change, side by side.

use std::path::PathBuf;

use eframe::egui::{Grid, Label, ScrollArea, Ui};
use frameglass_backend::analysis::compare::{Change, Comparison, Run};
use frameglass_backend::files::Folders;
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::session;
use frameglass_backend::time::{SECOND, now_ns};
use lucide_icons::Icon;

use super::charts;
use crate::ui::background::Background;
use crate::ui::{Command, theme, toasts};

const LISTING_PERIOD_NS: i64 = 2 * SECOND;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Baseline,
    Now,
}

#[derive(Default)]
pub struct CompareView {
    /// By the files that are open, and the time: the library grows unasked.
    candidates: Background<(Vec<PathBuf>, i64), Vec<PathBuf>>,
    chosen: Vec<(PathBuf, Side)>,
    comparison: Background<Vec<(PathBuf, Side)>, anyhow::Result<Comparison>>,
}

impl CompareView {
    /// `open` are the files that are open, and the one that was recorded last.
    pub fn ui(&mut self, ui: &mut Ui, folders: &Folders, open: Vec<PathBuf>) -> Option<Command> {
        let candidates = self.candidates.get(ui.ctx(), (open.clone(), now_ns() / LISTING_PERIOD_NS), |_| {
            let folders = folders.clone();
            move || {
                let all = open
                    .into_iter()
                    .chain(session::Library::list(&folders).entries.into_iter().map(|listed| listed.path));
                let mut seen = std::collections::HashSet::new();
                all.filter(|path| seen.insert(path.canonicalize().ok())).collect()
            }
        });
        candidates.iter().for_each(|paths| self.chosen.retain(|(path, _)| paths.contains(path)));
        let command = ui.horizontal(|ui| {
            ui.label(theme::quiet("Choose the runs of each side. Three a side show how much runs vary."));
            Command::Open.button_ui(ui, Icon::FolderOpen, "Add a file…")
        });
        ScrollArea::vertical().id_salt("runs").max_height(theme::CHART_HEIGHT).auto_shrink([false, true]).show(
            ui,
            |ui| {
                candidates.iter().flat_map(|paths| paths.iter()).for_each(|path| self.candidate_ui(ui, path));
                if candidates.is_some_and(|paths| paths.is_empty()) {
                    ui.label("There are no recordings yet. Record the game, change a setting, and record it again.");
                }
            },
        );
        ui.separator();
        if [Side::Baseline, Side::Now].iter().all(|side| self.chosen.iter().any(|(_, chosen)| chosen == side)) {
            let comparison = self.comparison.get(ui.ctx(), self.chosen.clone(), |_| {
                let (chosen, folders) = (self.chosen.clone(), folders.clone());
                move || compare(&chosen, &folders)
            });
            match comparison.as_deref().filter(|_| !self.comparison.is_running()) {
                Some(Ok(comparison)) => {
                    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| comparison_ui(ui, comparison));
                }
                Some(Err(error)) => drop(ui.colored_label(theme::orange(), toasts::sentence(error))),
                None => drop(ui.spinner()),
            }
        } else {
            ui.label(theme::quiet("Tick at least one run as the baseline and another as now, to see what changed."));
        }
        command.inner
    }

    /// Call when a run has been trimmed.
    pub fn forget(&mut self) {
        self.comparison = Background::default();
    }

    fn candidate_ui(&mut self, ui: &mut Ui, path: &PathBuf) {
        let current = self.chosen.iter().find(|(chosen, _)| chosen == path).map(|(_, side)| *side);
        ui.horizontal(|ui| {
            for (side, label) in [(Side::Baseline, "Baseline"), (Side::Now, "Now")] {
                if ui.checkbox(&mut (current == Some(side)), label).clicked() {
                    self.chosen.retain(|(chosen, _)| chosen != path);
                    self.chosen.extend((current != Some(side)).then(|| (path.clone(), side)));
                }
            }
            ui.add_space(8.0);
            ui.add(Label::new(theme::strong(name_of(path))).truncate());
        });
    }
}

fn name_of(path: &std::path::Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn compare(chosen: &[(PathBuf, Side)], folders: &Folders) -> anyhow::Result<Comparison> {
    let run = |(path, _): &(PathBuf, Side)| {
        let store = import::open(path, folders, Purpose::Numbers)?.store;
        anyhow::Ok(Run::new(name_of(path), store.focus(store.choose_stream(None)?))?)
    };
    let side = |wanted| chosen.iter().filter(|(_, side)| *side == wanted).map(run).collect::<Result<_, _>>();
    Ok(Comparison::new(side(Side::Now)?, side(Side::Baseline)?))
}

fn comparison_ui(ui: &mut Ui, comparison: &Comparison) {
    ui.label(theme::strong(&comparison.headline).font(theme::ANSWER));
    comparison.caveat.inspect(|caveat| drop(ui.label(theme::quiet(*caveat))));
    for difference in &comparison.setup_differences {
        let text = format!("{} was {}, and is {}", difference.name, difference.baseline, difference.value);
        ui.add(Label::new(text).wrap());
    }
    let sides = [(&comparison.baseline_runs, true), (&comparison.runs, false)];
    let curves =
        sides.into_iter().flat_map(|(runs, is_baseline)| runs.iter().map(move |run| (&run.curve[..], is_baseline)));
    charts::percentile_curves_ui(ui, "Frame time by percentile; the baseline is dashed", curves);
    Grid::new("changes").spacing([22.0, 3.0]).striped(true).show(ui, |ui| {
        Change::HEADINGS.into_iter().for_each(|heading| drop(ui.label(theme::quiet(heading))));
        ui.end_row();
        for cells in comparison.changes().map(Change::cells) {
            cells.into_iter().for_each(|cell| drop(ui.label(cell)));
            ui.end_row();
        }
    });
}
