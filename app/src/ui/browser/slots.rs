//! What the browser says of the hardware above its list: the slots that the tracks take, and what it still needs.

use std::sync::Arc;

use eframe::egui::{Button, Sense, TextEdit, Ui, vec2};
use frameglass_backend::counter::{Catalogue, Pick, Slots};
use frameglass_backend::files::Folders;
use frameglass_backend::sources::perf_monitor::{self, clock};
use lucide_icons::Icon;

use crate::ui::theme;

const MOST_PASSES_SHOWN: usize = 4;
const SLOT_SIZE: f32 = 9.0;

#[derive(Default)]
pub struct SlotPanel {
    /// What `passes` were worked out for.
    selection: Option<(Arc<Catalogue>, Vec<Pick>)>,
    passes: Vec<Vec<Slots>>,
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
    /// Whether the GPU has slots to count, and too few for `id` beside the tracks.
    pub fn takes_turns(&self, id: &str) -> bool {
        let Some((catalogue, picks)) = self.selection.as_ref().filter(|_| !self.passes.is_empty()) else {
            return false;
        };
        let pick = Pick::plain(id);
        catalogue.needs_slots(&pick) && !catalogue.fits(picks.iter().chain([&pick]))
    }

    pub fn ui(&mut self, ui: &mut Ui, catalogue: &Arc<Catalogue>, tracks: &[Pick]) {
        if !self.selection.as_ref().is_some_and(|(known, picks)| Arc::ptr_eq(known, catalogue) && picks == tracks) {
            (self.selection, self.passes) = (Some((catalogue.clone(), tracks.to_vec())), catalogue.slots(tracks));
        }
        match &self.passes[..] {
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
        if perf_monitor::needs_clock(catalogue) {
            self.clock_ui(ui);
        }
        for hardware in catalogue.hardware().filter(|hardware| hardware.can_list_more()) {
            let button = ui.add(Button::new(theme::with_icon(Icon::ListPlus, "List the OpenGL driver's counters")));
            if button.on_hover_text("The game lists them, which holds it up for a moment").clicked() {
                hardware.list_more();
            }
        }
    }

    fn clock_ui(&mut self, ui: &mut Ui) {
        let Ok(folders) = Folders::from_environment() else { return };
        let given = || clock::given_mhz(&folders).map(|mhz| mhz.to_string()).unwrap_or_default();
        let text = self.clock_text.get_or_insert_with(given);
        ui.horizontal(|ui| {
            ui.label(theme::quiet("Shader clock"));
            let field = ui.add(TextEdit::singleline(text).hint_text("not set").char_limit(8).desired_width(64.0));
            ui.label(theme::quiet("MHz"));
            if field
                .on_hover_text("This GPU counts no cycles, so the ceiling of its instructions needs the clock")
                .lost_focus()
            {
                let mhz = (!text.trim().is_empty()).then(|| clock::parse(text)).transpose();
                self.clock_error = mhz.and_then(|mhz| clock::give(&folders, mhz).map_err(|it| it.to_string())).err();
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
