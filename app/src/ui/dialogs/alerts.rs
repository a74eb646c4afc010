//! Adding and removing alerts.

use eframe::egui::{ComboBox, Ui};
use frameglass_backend::alerts::Alert;
use frameglass_backend::counter::Pick;
use frameglass_backend::store::frame_columns;
use lucide_icons::Icon;

use super::{Field, buttons_ui};
use crate::ui::{App, theme};

pub struct AlertsDialog {
    new: Alert,
    threshold: Field,
}

impl AlertsDialog {
    pub fn new(counter: Option<&Pick>) -> Self {
        let counter = counter.map_or(frame_columns::TIME, |pick| &pick.id).to_owned();
        Self {
            new: Alert { counter, threshold: 0.0, below: false, saves: false },
            threshold: Field::new(String::new()),
        }
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, app: &mut App) {
        let catalogue = app.page().catalogue();
        ui.heading("Alerts");
        ui.label(theme::quiet("In the live view, an alert drops a marker whenever a counter crosses its threshold"));
        for alert in app.settings.alerts.clone() {
            ui.horizontal(|ui| {
                if theme::icon_button(ui, Icon::X, "Remove this alert").clicked() {
                    let removed = alert.clone();
                    app.change_settings(move |settings| settings.alerts.retain(|other| *other != removed));
                }
                ui.label(theme::strong(alert.label(&catalogue)));
                alert.saves.then(|| ui.label(theme::quiet("also saves the last minutes")));
            });
        }
        ui.separator();
        ui.horizontal(|ui| {
            let name = catalogue.name_of(&self.new.counter);
            let counters = ComboBox::from_id_salt("counter").selected_text(name).show_ui(ui, |ui| {
                let tracks =
                    app.page().tracks.iter().map(|pick| pick.id.as_str()).filter(|id| catalogue.value(id).is_some());
                for id in [frame_columns::TIME].into_iter().chain(tracks.filter(|id| *id != frame_columns::TIME)) {
                    ui.selectable_value(&mut self.new.counter, id.to_owned(), catalogue.name_of(id));
                }
            });
            counters.response.on_hover_text("The frame time, or any track");
            ui.selectable_value(&mut self.new.below, false, "above");
            ui.selectable_value(&mut self.new.below, true, "below");
        });
        let unit = catalogue.plotted(&Pick::plain(&self.new.counter)).map(|series| series.unit.0).unwrap_or_default();
        let is_entered = self.threshold.ui(ui, &format!("Threshold in {unit}"));
        ui.checkbox(&mut self.new.saves, "Also save the last minutes");
        let threshold = self.threshold.text.trim().parse().ok().filter(|threshold: &f64| threshold.is_finite());
        (threshold.is_none() && !self.threshold.text.is_empty())
            .then(|| ui.colored_label(theme::orange(), "Give a number, such as 33.3"));
        if let Some(threshold) = (buttons_ui(ui, "Add") || is_entered).then_some(threshold).flatten() {
            let alert = Alert { threshold, ..self.new.clone() };
            app.toasts.confirm(format!("Watching for {}", alert.label(&catalogue)));
            app.change_settings(move |settings| settings.alerts.push(alert.clone()));
            ui.close();
        }
    }
}
