//! One list of commands behind the buttons, the keys and the key help.

use eframe::egui::{self, Key, KeyboardShortcut, Modifiers, Ui};
use lucide_icons::Icon;

use super::theme;
use super::views::Tab;

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Search,
    SavePreset,
    NextPreset,
    Record,
    Mark,
    SaveLast,

    Open,
    Export,
    Edit,
    Pause,
    GoToStart,
    GoToEnd,
    Fit,
    ClearSelection,
    PreviousFrame,
    NextFrame,
    PreviousStutter,
    NextStutter,
    Show(Tab),
    Formulas,

    Help,
    Demo,
    /// An optional part, by name.
    Install(&'static str),
    Quit,
}

const fn bare(key: Key) -> KeyboardShortcut {
    KeyboardShortcut::new(Modifiers::NONE, key)
}

const fn control(key: Key) -> KeyboardShortcut {
    KeyboardShortcut::new(Modifiers::COMMAND, key)
}

const fn shifted(key: Key) -> KeyboardShortcut {
    KeyboardShortcut::new(Modifiers::SHIFT, key)
}

/// A key with Shift comes before the same key without, which would match it too.
pub const KEYS: &[(Command, KeyboardShortcut, &str)] = &[
    (Command::Search, bare(Key::Slash), "Search counters; Enter adds the highlighted one"),
    (Command::SavePreset, control(Key::S), "Save the tracks as a preset"),
    (Command::NextPreset, control(Key::P), "Switch to the next preset"),
    (Command::Record, control(Key::R), "Start or stop recording"),
    (Command::SaveLast, control(Key::L), "Save the last minutes"),
    (Command::Mark, bare(Key::M), "Drop a marker"),
    (Command::Open, control(Key::O), "Open the library, or any file"),
    (Command::Export, control(Key::E), "Export a table, a trace or a picture"),
    (Command::Edit, control(Key::T), "Write a note, trim to the selection or exclude it"),
    (Command::Pause, bare(Key::Space), "Pause or resume the view; capture goes on"),
    (Command::GoToStart, bare(Key::Home), "Go to the start"),
    (Command::GoToEnd, bare(Key::End), "Follow live, or go to the end"),
    (Command::Fit, bare(Key::F), "Fit the selection, or everything"),
    (Command::ClearSelection, bare(Key::Escape), "Clear the selection"),
    (Command::PreviousStutter, shifted(Key::ArrowLeft), "Go to the previous stutter"),
    (Command::NextStutter, shifted(Key::ArrowRight), "Go to the next stutter"),
    (Command::PreviousFrame, bare(Key::ArrowLeft), "Select the previous frame"),
    (Command::NextFrame, bare(Key::ArrowRight), "Select the next frame"),
    (Command::Show(Tab::Timeline), control(Key::Num1), "Show the timeline"),
    (Command::Show(Tab::Statistics), control(Key::Num2), "Show statistics of the selection, or of what is on view"),
    (Command::Show(Tab::Compare), control(Key::Num3), "Compare runs"),
    (Command::Formulas, control(Key::N), "Make or change a counter of your own"),
    (Command::Help, bare(Key::Questionmark), "Show the keys"),
    (Command::Quit, control(Key::Q), "Quit; a recording is saved first"),
];

/// What is held or dragged, as opposed to pressed. The timeline reads these itself.
pub const GESTURES: [(&str, &str); 4] = [
    ("W, S or Ctrl+wheel", "Zoom at the pointer"),
    ("A, D, Shift+drag or right-drag", "Pan"),
    ("Drag", "Select a range"),
    ("Click a frame", "Zoom to it"),
];

impl Command {
    pub fn pressed(ui: &Ui) -> Vec<Self> {
        // A slash starts a new search even in the search field, and only what follows it is typed there.
        let starts_search = ui.input_mut(|input| {
            let slash = input.events.iter().rposition(|event| matches!(event, egui::Event::Text(text) if text == "/"));
            slash.map(|slash| input.events.drain(..=slash).for_each(drop)).is_some()
        });
        let is_typing = starts_search || ui.ctx().egui_wants_keyboard_input();
        if is_typing {
            // The field may lose the focus in this very frame, and its letters must not go on to move the view.
            let is_letter = |event: &egui::Event| matches!(event, egui::Event::Key { key: Key::W | Key::A | Key::S | Key::D, modifiers, .. } if modifiers.is_none());
            ui.input_mut(|input| input.events.retain(|event| !is_letter(event)));
        }
        let keeps_bare_keys = is_typing || egui::Popup::is_any_open(ui.ctx());
        let usable = KEYS.iter().filter(|(_, shortcut, _)| !keeps_bare_keys || shortcut.modifiers.command);
        let pressed = usable.filter(|(_, shortcut, _)| ui.input_mut(|input| input.consume_shortcut(shortcut)));
        pressed.map(|key| key.0).chain(starts_search.then_some(Self::Search)).collect()
    }

    /// A button whose tooltip gives the key.
    pub fn button_ui(self, ui: &mut Ui, icon: Icon, label: &str) -> Option<Self> {
        self.with_key_hint(ui.button(theme::with_icon(icon, label))).clicked().then_some(self)
    }

    pub fn with_key_hint(self, response: egui::Response) -> egui::Response {
        match KEYS.iter().find(|key| key.0 == self) {
            Some((_, shortcut, meaning)) => {
                let keys = key_name(&response.ctx, shortcut);
                response.on_hover_text(format!("{meaning} ({keys})"))
            }
            None => response,
        }
    }
}

pub fn key_name(ctx: &egui::Context, shortcut: &KeyboardShortcut) -> String {
    match shortcut.logical_key {
        key @ (Key::Slash | Key::Questionmark) => key.symbol_or_name().to_owned(),
        _ => ctx.format_shortcut(shortcut),
    }
}
