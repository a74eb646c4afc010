//! One list of commands behind the buttons, the keys, the palette and the key help.

use eframe::egui::{self, Key, KeyboardShortcut, Modifiers, Ui};
use frameglass_backend::settings::Theme;
use lucide_icons::Icon;

use super::theme;
use super::views::Tab;

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Search,
    SavePreset,
    NextPreset,
    ImportPreset,
    ExportPreset,
    Undo,
    Redo,
    Record,
    Mark,
    SaveLast,
    Open,
    Export,
    Share,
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
    /// Brings a counter's track to the top.
    Reveal(&'static str),
    Formulas,
    /// Starting with the track at this place.
    Alerts(Option<usize>),
    Compact,
    Theme(Theme),
    RootSampler,
    Palette,
    Help,
    Demo,
    /// An optional part, by name.
    Install(&'static str),
    Quit,
}

const fn with(modifiers: Modifiers, key: Key) -> Option<KeyboardShortcut> {
    Some(KeyboardShortcut::new(modifiers, key))
}

const fn bare(key: Key) -> Option<KeyboardShortcut> {
    with(Modifiers::NONE, key)
}

const fn control(key: Key) -> Option<KeyboardShortcut> {
    with(Modifiers::COMMAND, key)
}

/// A key with Shift comes before the same key without, which would match it too.
pub const COMMANDS: &[(Command, Option<KeyboardShortcut>, &str)] = &[
    (Command::Search, bare(Key::Slash), "Search counters"),
    (Command::Record, control(Key::R), "Start or stop recording"),
    (Command::SaveLast, control(Key::L), "Save the last minutes"),
    (Command::Mark, bare(Key::M), "Drop a marker"),
    (Command::Open, control(Key::O), "Open the library, or any file"),
    (Command::Share, with(Modifiers::COMMAND.plus(Modifiers::SHIFT), Key::E), "Share a report as a web page"),
    (Command::Export, control(Key::E), "Export a table, a trace or a picture"),
    (Command::Edit, control(Key::T), "Write a note, trim or exclude the selection"),
    (Command::Show(Tab::Timeline), control(Key::Num1), "Show the timeline"),
    (Command::Show(Tab::Statistics), control(Key::Num2), "Show statistics of the range"),
    (Command::Show(Tab::Compare), control(Key::Num3), "Compare runs"),
    (Command::Pause, bare(Key::Space), "Pause or resume the view; capture goes on"),
    (Command::GoToStart, bare(Key::Home), "Go to the start"),
    (Command::GoToEnd, bare(Key::End), "Follow live, or go to the end"),
    (Command::Fit, bare(Key::F), "Fit the selection, or everything"),
    (Command::ClearSelection, bare(Key::Escape), "Clear the selection"),
    (Command::PreviousStutter, with(Modifiers::SHIFT, Key::ArrowLeft), "Go to the previous stutter"),
    (Command::NextStutter, with(Modifiers::SHIFT, Key::ArrowRight), "Go to the next stutter"),
    (Command::PreviousFrame, bare(Key::ArrowLeft), "Select the previous frame"),
    (Command::NextFrame, bare(Key::ArrowRight), "Select the next frame"),
    (Command::Redo, with(Modifiers::COMMAND.plus(Modifiers::SHIFT), Key::Z), "Redo a change to the tracks"),
    (Command::Undo, control(Key::Z), "Undo a change to the tracks"),
    (Command::Formulas, control(Key::N), "Make a counter of your own from a formula"),
    (Command::SavePreset, control(Key::S), "Save the tracks as a preset"),
    (Command::NextPreset, control(Key::P), "Switch to the next preset"),
    (Command::ImportPreset, None, "Import a preset"),
    (Command::ExportPreset, None, "Export the tracks as a preset file"),
    (Command::Alerts(None), None, "Add or remove alerts"),
    (Command::Compact, control(Key::M), "Switch the compact, always-on-top mode"),
    (Command::Theme(Theme::Dark), None, "Use the dark theme"),
    (Command::Theme(Theme::Light), None, "Use the light theme"),
    (Command::Theme(Theme::System), None, "Use the desktop's theme"),
    (Command::RootSampler, None, "Use a root sampler for the GPU's counters"),
    (Command::Demo, None, "Watch the demo"),
    (Command::Palette, control(Key::K), "Find a command"),
    (Command::Help, bare(Key::Questionmark), "Show the keys"),
    (Command::Quit, control(Key::Q), "Quit; a recording is saved first"),
];

/// What the timeline and the browser read themselves.
pub const GESTURES: [(&str, &str); 9] = [
    ("W, S, Ctrl+wheel", "Zoom at the pointer"),
    ("A, D, Shift+drag", "Pan; so does a right-drag"),
    ("Drag", "Select a range"),
    ("Click a frame", "Zoom to it"),
    ("Drag a track's name", "Move the track"),
    ("Drag a track's edge", "Resize it; a double click undoes that"),
    ("Up, Down, Enter", "In the search: choose a row and add it"),
    ("Ctrl+D", "In the search: make it a favourite"),
    ("Ctrl+plus, minus", "Make everything larger or smaller"),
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
        // A field has its own undo.
        let is_usable = |command: Self, shortcut: &KeyboardShortcut| {
            !keeps_bare_keys
                || (shortcut.modifiers.command && !(is_typing && matches!(command, Self::Undo | Self::Redo)))
        };
        let is_pressed = |(command, shortcut, _): &&(Self, Option<KeyboardShortcut>, &str)| {
            shortcut
                .is_some_and(|keys| is_usable(*command, &keys) && ui.input_mut(|input| input.consume_shortcut(&keys)))
        };
        COMMANDS.iter().filter(is_pressed).map(|entry| entry.0).chain(starts_search.then_some(Self::Search)).collect()
    }

    fn entry(self) -> (Option<KeyboardShortcut>, &'static str) {
        COMMANDS.iter().find(|entry| entry.0 == self).map_or((None, ""), |entry| (entry.1, entry.2))
    }

    /// A button whose tooltip gives the key.
    pub fn button_ui(self, ui: &mut Ui, icon: Icon, label: &str) -> Option<Self> {
        self.with_key_hint(ui.button(theme::with_icon(icon, label))).clicked().then_some(self)
    }

    pub fn icon_ui(self, ui: &mut Ui, icon: Icon) -> Option<Self> {
        let button = ui.button(icon.unicode().to_string());
        button.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, self.entry().1));
        self.with_key_hint(button).clicked().then_some(self)
    }

    /// A row of a menu.
    pub fn item_ui(self, ui: &mut Ui, label: &str) -> Option<Self> {
        let keys = self.entry().0.map(|shortcut| key_name(ui.ctx(), &shortcut)).unwrap_or_default();
        ui.add(egui::Button::selectable(false, label).shortcut_text(keys)).clicked().then_some(self)
    }

    pub fn with_key_hint(self, response: egui::Response) -> egui::Response {
        match self.entry() {
            (Some(shortcut), meaning) => {
                let keys = key_name(&response.ctx, &shortcut);
                response.on_hover_text(format!("{meaning} ({keys})"))
            }
            (None, _) => response,
        }
    }
}

pub fn key_name(ctx: &egui::Context, shortcut: &KeyboardShortcut) -> String {
    match shortcut.logical_key {
        key @ (Key::Slash | Key::Questionmark) => key.symbol_or_name().to_owned(),
        _ => ctx.format_shortcut(shortcut),
    }
}
