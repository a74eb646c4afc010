//! Shows what would run as root, and runs it only when told to.

use eframe::egui::{Key, Label, Ui};
use frameglass_backend::remote::Route;

use super::buttons_ui;
use crate::ui::{App, notices, theme};

pub fn ui(ui: &mut Ui, route: &Route, app: &mut App) {
    ui.heading("Read the GPU's counters as root");
    let about = "This command asks for your password, and runs until the window closes. It only samples the GPU, writes \
                 no files and loads only libraries that root owns. The window stays yours, and its live view starts afresh.";
    ui.add(Label::new(theme::quiet(about)).wrap());
    notices::copyable_ui(ui, &route.command_line());
    let is_entered = ui.input(|input| input.key_pressed(Key::Enter)) && ui.memory(|memory| memory.focused().is_none());
    if buttons_ui(ui, "Run it") || is_entered {
        let (machine, route) = (app.machine.clone(), route.clone());
        app.jobs.start_unwatched(
            move || machine.start_root_sampler(route),
            |app, started| match started {
                Ok(link) => {
                    (app.machine.link, app.machine.is_gpu_chosen) = (Some(link), true);
                    app.restart_live();
                }
                Err(problem) => app.toasts.error(problem),
            },
        );
        ui.close();
    }
}
