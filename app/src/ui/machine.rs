//! Keeps the live view on the game's GPU, and offers what `doctor` does for a bug report.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use eframe::egui::{self, Label, RichText, Ui};
use frameglass_backend::doctor::{Check, bundle, self_test};
use frameglass_backend::gpu::{Follower, Gpu};
use frameglass_backend::presets::Presets;
use frameglass_backend::sources::{self, Context};
use lucide_icons::Icon;

use super::dialogs::Dialog;
use super::{App, notices, theme};

const LOOK_PERIOD: Duration = Duration::from_secs(1);

/// Runs the follower on a thread of its own, since it may wait for a driver.
pub struct Following {
    /// What the live view reads. Without one, the thread sleeps.
    looks: Sender<Context>,
    looked_at: Instant,
    /// All GPUs, and the one to switch to.
    news: Receiver<(Vec<Gpu>, Option<Gpu>)>,
}

impl Following {
    pub fn start(ctx: &egui::Context, machine: &Context, mut gpus: Vec<Gpu>) -> Self {
        let (ctx, mut follower) = (ctx.clone(), Follower::new(machine, gpus.clone()));
        let ((looks, asked), (sender, news)) = (bounded::<Context>(1), bounded(1));
        std::thread::spawn(move || {
            for machine in asked {
                let better = follower.better_gpu(&machine);
                if better.is_some() || gpus != follower.gpus {
                    gpus.clone_from(&follower.gpus);
                    let _ = sender.send((gpus.clone(), better));
                    ctx.request_repaint();
                }
            }
        });
        Self { looks, looked_at: Instant::now(), news }
    }
}

impl App {
    pub(super) fn follow_gpus(&mut self) {
        if let Ok((gpus, better)) = self.following.news.try_recv() {
            self.gpus = gpus;
            better.filter(|_| !self.machine.is_gpu_chosen).into_iter().for_each(|gpu| self.go_on_with(gpu));
        }
        if self.monitor().is_some() && self.following.looked_at.elapsed() >= LOOK_PERIOD {
            self.following.looked_at = Instant::now();
            let _ = self.following.looks.try_send(self.machine.clone());
        }
    }

    /// Unlike a choice in the menu, this keeps the game's frames, and a recording.
    fn go_on_with(&mut self, gpu: Gpu) {
        let Some(live) = self.pages.iter_mut().find(|page| page.data.monitor().is_some()) else { return };
        let switched = live.data.monitor().map(|monitor| sources::switch_gpu(monitor, &mut self.machine, gpu.clone()));
        live.suit_preset(&Presets::new(&self.machine.folders).for_gpu(Some(&gpu)));
        match switched.transpose() {
            Ok(_) => self.toasts.confirm(format!("Showing {} from here on", gpu.name)),
            Err(error) => self.toasts.error(error),
        }
    }

    /// The end of the GPU menu.
    pub(super) fn bug_report_ui(&mut self, ui: &mut Ui) {
        let machine = self.machine.clone();
        let test = ui.selectable_label(false, "Test this GPU's readings");
        if test.on_hover_text("Samples for two seconds, and checks what must hold on real hardware").clicked() {
            self.jobs.attempt(
                "Testing",
                move || self_test::run(&machine),
                |app, checks| app.dialog = Some(Dialog::SelfTest(checks)),
            );
        }
        let save = ui.selectable_label(false, "Save a bundle for a bug report");
        if save.on_hover_text("This machine's monitoring files, without serial numbers or names").clicked() {
            let (root, bundles) = (self.machine.root.clone(), self.machine.folders.data.join("bundles"));
            let folder = (1..).map(|number| bundles.join(format!("bundle-{number}"))).find(|folder| !folder.exists());
            let folder = folder.unwrap_or(bundles);
            self.jobs.attempt(
                "Saving a bundle",
                move || bundle::save(&root, &folder).map(|_| folder),
                |app, folder| app.toasts.confirm(format!("Saved {}", folder.display())),
            );
        }
    }
}

pub fn self_test_ui(ui: &mut Ui, checks: &[Check]) {
    ui.heading("Self-test");
    for check in checks {
        let (icon, colour) =
            if check.ok { (Icon::Check, theme::sky()) } else { (Icon::TriangleAlert, theme::orange()) };
        ui.horizontal_top(|ui| {
            ui.label(RichText::new(icon.unicode()).color(colour));
            ui.vertical(|ui| {
                ui.spacing_mut().item_spacing.y = 2.0;
                ui.label(&check.name);
                ui.add(Label::new(theme::quiet(&check.detail)).wrap());
                check.fix.iter().for_each(|fix| notices::copyable_ui(ui, &fix.command));
            });
        });
    }
    if ui.button("Close").clicked() {
        ui.close();
    }
}
