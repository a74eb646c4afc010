//! What the middle of the window shows.

use eframe::egui::{Button, Ui};
use lucide_icons::Icon;

pub use compare::CompareView;
pub use spread::SpreadView;

use super::{Command, theme};

mod charts;
mod compare;
mod spread;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tab {
    #[default]
    Timeline,
    Statistics,
    Compare,
}

impl Tab {
    pub fn ui(self, ui: &mut Ui) -> Option<Command> {
        let tabs = [
            (Self::Timeline, Icon::ChartGantt, "Timeline"),
            (Self::Statistics, Icon::ChartColumn, "Statistics"),
            (Self::Compare, Icon::Scale, "Compare"),
        ];
        let tab_ui = |(tab, icon, name): (Self, Icon, &str)| {
            let button = ui.add(Button::selectable(self == tab, theme::with_icon(icon, name)));
            Command::Show(tab).with_key_hint(button).clicked().then_some(Command::Show(tab))
        };
        tabs.map(tab_ui).into_iter().flatten().next()
    }
}
