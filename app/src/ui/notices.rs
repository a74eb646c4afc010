//! Cards above the timeline that say what is not working, why, and the one thing to do about it.

use eframe::egui::{Align, Label, Layout, RichText, Ui};
use frameglass_backend::doctor;
use frameglass_backend::event::Reason;
use frameglass_backend::monitor::Monitor;
use frameglass_backend::sources::{self, Context, Fix, Problem};
use lucide_icons::Icon;

use super::data::Data;
use super::{Command, theme};

struct Notice {
    text: String,
    is_warning: bool,
    fix: Option<Fix>,
    action: Option<(Command, Icon, &'static str)>,
}

impl Notice {
    fn new(text: String, is_warning: bool) -> Self {
        Self { text, is_warning, fix: None, action: None }
    }
}

/// Every source of a sleeping GPU says so, and once is enough.
pub fn asleep(monitor: &Monitor) -> Option<Problem> {
    monitor.health().into_iter().filter_map(|health| health.problem).find(|problem| problem.reason == Reason::Asleep)
}

fn gather(data: &Data, machine: &Context) -> Vec<Notice> {
    let monitor = match data {
        Data::Live(monitor) => monitor,
        Data::File(file) if data.is_replay() => {
            let gpu = file.recording.store.setup.gpu.as_ref().map_or("another GPU", |gpu| &gpu.name);
            return vec![Notice::new(
                format!("This is a replay of a test game, recorded on an {gpu}. Nothing here comes from this machine."),
                false,
            )];
        }
        Data::File(file) => {
            return file.recording.warnings().into_iter().map(|warning| Notice::new(warning, true)).collect();
        }
    };
    let no_gpu = doctor::gpu_problem(machine).filter(|_| machine.remote_name().is_none()).map(|problem| Notice {
        action: Some((Command::Demo, Icon::Play, "Watch the demo")),
        ..Notice::new(problem.message, false)
    });
    let problems = monitor.health().into_iter().filter_map(|health| {
        let problem = health.problem.filter(|problem| problem.reason != Reason::Asleep)?;
        let part = problem.fix.as_ref().and_then(|fix| fix.installs);
        let is_denied = problem.reason == Reason::NotPermitted
            && machine.link.is_none()
            && sources::may_need_root(machine, health.source);
        let has_ended = problem.reason == Reason::Lost && machine.link.as_ref().is_some_and(|link| link.route.is_root);
        let elevate =
            (is_denied || has_ended).then_some((Command::RootSampler, Icon::ShieldCheck, "Use a root sampler…"));
        let action = part.map(|part| (Command::Install(part), Icon::Download, "Install")).or(elevate);
        Some(Notice {
            text: format!("{}: {}", health.source, problem.message),
            is_warning: true,
            fix: problem.fix,
            action,
        })
    });
    // A link that is down is every source's problem.
    let mut problems: Vec<_> = problems.collect();
    problems.dedup_by(|a, b| a.text.split_once(": ").map(|it| it.1) == b.text.split_once(": ").map(|it| it.1));
    let asleep = asleep(monitor).map(|problem| Notice::new(problem.message, false));
    no_gpu.into_iter().chain(asleep).chain(problems).collect()
}

pub fn ui(
    ui: &mut Ui,
    data: &Data,
    machine: &Context,
    standing: &[String],
    dismissed: &mut Vec<String>,
) -> Vec<Command> {
    let mut commands = Vec::new();
    let standing = standing.iter().filter(|_| data.monitor().is_some()).map(|text| Notice::new(text.clone(), true));
    for notice in gather(data, machine).into_iter().chain(standing) {
        if dismissed.contains(&notice.text) {
            continue;
        }
        theme::card_frame().show(ui, |ui| {
            ui.horizontal_top(|ui| {
                let (icon, colour) =
                    if notice.is_warning { (Icon::TriangleAlert, theme::orange()) } else { (Icon::Info, theme::sky()) };
                ui.label(RichText::new(icon.unicode()).color(colour));
                ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
                    dismissed.extend(
                        theme::icon_button(ui, Icon::X, "Hide this message").clicked().then(|| notice.text.clone()),
                    );
                    commands
                        .extend(notice.action.and_then(|(command, icon, label)| command.button_ui(ui, icon, label)));
                    ui.vertical(|ui| {
                        ui.add(Label::new(&notice.text).wrap());
                        if let Some(fix) = &notice.fix {
                            ui.add(Label::new(theme::quiet(&fix.advice)).wrap());
                            fix.installs.is_none().then(|| copyable_ui(ui, &fix.command));
                        }
                    });
                });
            });
        });
    }
    commands
}

/// A command with a button that copies it.
pub fn copyable_ui(ui: &mut Ui, command: &str) {
    ui.horizontal(|ui| {
        let id = ui.scope_id().with(command);
        let was_copied = ui.data(|data| data.get_temp::<bool>(id)).is_some();
        if ui
            .button(if was_copied {
                theme::with_icon(Icon::Check, "Copied")
            } else {
                theme::with_icon(Icon::Copy, "Copy")
            })
            .clicked()
        {
            ui.ctx().copy_text(command.to_owned());
            ui.data_mut(|data| data.insert_temp(id, true));
        }
        ui.add(Label::new(theme::strong(command).monospace()).selectable(true).wrap());
    });
}
