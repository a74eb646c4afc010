//! What the browser says of the hardware above its list: the slots that the tracks take, and what it still needs.

use std::sync::Arc;

use eframe::egui::{Button, Sense, TextEdit, Ui, vec2};
use frameglass_backend::counter::Slots;
use frameglass_backend::sources::perf_monitor::{self, clock};
use lucide_icons::Icon;

use crate::ui::background::Background;
use crate::ui::fit::Selection;
use crate::ui::theme;

const MOST_PASSES_SHOWN: usize = 4;
const SLOT_SIZE: f32 = 9.0;

#[derive(Default)]
pub struct SlotPanel {
    /// The slots of each pass, and whether more counters can be listed.
    hardware: Background<Arc<Selection>, (Vec<Vec<Slots>>, bool)>,
    /// Read from the settings when it is first shown.
    clock_text: Option<String>,
    clock_error: Option<String>,
}

/// What a counter takes, such as "2 slots in A and 1 in B".
pub fn cost_text(slots: &[Slots]) -> Option<String> {
    let part = |slots: &Slots| {
        let domain = if slots.domain.is_empty() { String::new() } else { format!(" in {}", slots.domain) };
        crate::format::count(slots.used.into(), "slot") + &domain
    };
    let parts: Vec<_> = slots.iter().filter(|slots| slots.used > 0).map(part).collect();
    (!parts.is_empty()).then(|| parts.join(" and "))
}

impl SlotPanel {
    /// The shader clock is a setting of the machine that has the GPU, so it is given only for this one.
    pub fn ui(&mut self, ui: &mut Ui, selection: Arc<Selection>, clock_mhz: Option<&mut Option<u32>>) {
        let catalogue = selection.catalogue.clone();
        let ask = |Selection { catalogue, picks }: &Selection| {
            (catalogue.slots(picks), catalogue.hardware().any(|hardware| hardware.can_list_more()))
        };
        let hardware = self.hardware.get(ui.ctx(), selection.clone(), |_| move || ask(&selection)).unwrap_or_default();
        let (passes, can_list_more) = &*hardware;
        match &passes[..] {
            [] => {}
            [pass] => {
                let (used, count) = pass.iter().fold((0, 0), |sum, slots| (sum.0 + slots.used, sum.1 + slots.count));
                pass_ui(ui, pass, &format!("{used} used, {} free", count - used));
            }
            passes => {
                for (index, pass) in passes.iter().enumerate().take(MOST_PASSES_SHOWN) {
                    pass_ui(ui, pass, &format!("pass {}", index + 1));
                }
                ui.colored_label(theme::orange(), format!("{} passes take turns: estimates", passes.len()));
            }
        }
        if let Some(clock_mhz) = clock_mhz.filter(|_| perf_monitor::needs_clock(&catalogue)) {
            self.clock_ui(ui, clock_mhz);
        }
        if *can_list_more {
            let button = ui.add(Button::new(theme::with_icon(Icon::ListPlus, "List the OpenGL driver's counters")));
            if button.on_hover_text("The game lists them, which holds it up for a moment").clicked() {
                catalogue.hardware().for_each(|hardware| hardware.list_more());
            }
        }
    }

    fn clock_ui(&mut self, ui: &mut Ui, clock_mhz: &mut Option<u32>) {
        let text = self.clock_text.get_or_insert_with(|| clock_mhz.iter().map(u32::to_string).collect());
        ui.horizontal(|ui| {
            ui.label(theme::quiet("Shader clock"));
            let field = ui.add(TextEdit::singleline(text).hint_text("not set").char_limit(8).desired_width(64.0));
            ui.label(theme::quiet("MHz"));
            if field
                .on_hover_text("This GPU counts no cycles, so the ceiling of its instructions needs the clock")
                .lost_focus()
            {
                let mhz = (!text.trim().is_empty()).then(|| clock::parse(text)).transpose();
                self.clock_error = mhz.map(|mhz| *clock_mhz = mhz).err();
            }
        });
        self.clock_error.as_ref().map(|error| ui.colored_label(theme::orange(), crate::ui::toasts::sentence(error)));
    }
}

fn pass_ui(ui: &mut Ui, pass: &[Slots], note: &str) {
    let contents = |ui: &mut Ui| {
        ui.spacing_mut().item_spacing.x = 2.0;
        ui.label(theme::quiet("Slots").font(theme::SMALL));
        for slots in pass {
            ui.add_space(4.0);
            ui.label(theme::quiet(&slots.domain).font(theme::SMALL));
            for slot in 0..slots.count {
                let (rect, _) = ui.allocate_exact_size(vec2(SLOT_SIZE, SLOT_SIZE), Sense::empty());
                ui.painter().rect_filled(rect, 2, if slot < slots.used { theme::sky() } else { theme::hovered() });
            }
        }
        ui.add_space(6.0);
        ui.label(theme::quiet(note).font(theme::SMALL));
    };
    let meaning = "The GPU counts in these few registers. Counters that do not fit take turns, a frame each.";
    ui.horizontal(contents).response.on_hover_text(meaning);
}
