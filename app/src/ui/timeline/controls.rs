//! The buttons and the menu at the right of a track's header.

use eframe::egui::containers::menu::{MenuButton, SubMenuButton};
use eframe::egui::{Align, Button, Layout, Rect, RichText, Role, Ui, UiBuilder, WidgetInfo};
use frameglass_backend::counter::{Catalogue, Counter, Hue, Look, Pick, Scale};
use lucide_icons::Icon;

use super::Scene;
use super::stack::{Edit, Row};
use super::track::Member;
use crate::ui::theme;

fn scale_label(scale: Scale, counter: &Counter) -> &'static str {
    match scale {
        Scale::Plain if counter.is_count() => "per second",
        Scale::Plain => "value",
        Scale::PerFrame => "per frame",
        Scale::PercentOfMax => "% of maximum",
    }
}

fn restyled(member: &Member, change: impl FnOnce(&mut Look)) -> Edit {
    let mut pick = member.pick.clone();
    change(&mut pick.look);
    Edit::Replace(member.place, pick)
}

/// Also returns the room that they leave.
pub fn ui(track: &mut Ui, header: Rect, scene: Scene<'_>, row: &Row) -> (Ui, Option<Edit>) {
    let (first, is_hovered) = (&row.members[0], track.rect_contains_pointer(track.max_rect()));
    let mut ui = track.new_child(UiBuilder::new().max_rect(header).layout(Layout::right_to_left(Align::Center)));
    let (mut edit, look) = (None, first.pick.look);
    if let Some(counter) = scene.catalogue.get(&first.pick.id) {
        let button = Button::new(theme::quiet(Icon::Ellipsis.unicode())).frame_when_inactive(false).small();
        let (button, _) = MenuButton::from_button(button).ui(&mut ui, |ui| edit = menu_ui(ui, scene, row));
        button.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Menu of {}", counter.name)));

        let scales = Catalogue::scales(&counter).into_iter();
        let choices: Vec<_> = scales.map(|scale| (scale, scale_label(scale, &counter).to_owned())).collect();
        let scale = (choices.len() > 1).then(|| theme::small_menu(&mut ui, first.pick.scale, &choices)).flatten();
        edit = edit.or(scale.map(|scale| Edit::Replace(first.place, Pick { scale, ..first.pick.clone() })));
    }
    let collapse = if look.collapsed { (Icon::ChevronsUpDown, "Expand") } else { (Icon::ChevronsDownUp, "Collapse") };
    let pin = if look.pinned { (Icon::PinOff, "Unpin") } else { (Icon::Pin, "Pin to the top") };
    let buttons = [
        ((Icon::X, "Remove this track"), false, Edit::Remove(first.place)),
        (collapse, look.collapsed, restyled(first, |look| look.collapsed ^= true)),
        (pin, look.pinned, restyled(first, |look| look.pinned ^= true)),
    ];
    for ((icon, name), _, change) in buttons.into_iter().filter(|(_, is_on, _)| is_hovered || *is_on) {
        edit = edit.or(theme::icon_button(&mut ui, icon, name).clicked().then_some(change));
    }
    let rest = UiBuilder::new().max_rect(ui.available_rect_before_wrap()).layout(Layout::left_to_right(Align::Center));
    let mut rest = ui.new_child(rest);
    rest.shrink_clip_rect(rest.max_rect().expand(2.0));
    (rest, edit)
}

/// Everything that the pointer can do, for the keyboard too.
fn menu_ui(ui: &mut Ui, scene: Scene<'_>, row: &Row) -> Option<Edit> {
    let (first, look) = (&row.members[0], row.members[0].pick.look);
    let has_family = !scene.catalogue.family(&first.pick.id).is_empty();
    let items = [
        (true, if look.pinned { "Unpin" } else { "Pin to the top" }, restyled(first, |look| look.pinned ^= true)),
        (true, if look.collapsed { "Expand" } else { "Collapse" }, restyled(first, |look| look.collapsed ^= true)),
        (true, "Move up", Edit::Step(-1)),
        (true, "Move down", Edit::Step(1)),
        (row.can_overlay, "Overlay on the track above", restyled(first, |look| look.overlaid = true)),
        (has_family && !look.heat_map, "Heat map of its group", restyled(first, |look| look.heat_map = true)),
        (look.heat_map, "Only this counter", restyled(first, |look| look.heat_map = false)),
    ];
    let mut edit = items_ui(ui, items);
    ui.separator();
    for member in &row.members {
        let contents = |ui: &mut Ui| edit = edit.take().or(member_ui(ui, member, member.place != first.place));
        match scene.catalogue.get(&member.pick.id).filter(|_| row.members.len() > 1) {
            Some(counter) => drop(SubMenuButton::new(&counter.name).ui(ui, contents)),
            None => drop(ui.scope(contents)),
        }
    }
    edit
}

fn member_ui(ui: &mut Ui, member: &Member, is_overlaid: bool) -> Option<Edit> {
    let swatch_ui = |ui: &mut Ui, hue: Hue| {
        let swatch = Button::new(RichText::new(Icon::Paintbrush.unicode()).color(theme::colour_of_hue(hue))).small();
        let swatch = ui.add(swatch);
        swatch.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Colour {hue:?}")));
        swatch.clicked().then(|| restyled(member, |look| look.colour = Some(hue)))
    };
    let coloured = ui.horizontal(|ui| Hue::ALL.map(|hue| swatch_ui(ui, hue)).into_iter().flatten().next()).inner;
    let items = [
        (is_overlaid, "Give it its own plot", restyled(member, |look| look.overlaid = false)),
        (true, "Alert on it…", Edit::Alert(member.place)),
        (true, "Remove", Edit::Remove(member.place)),
    ];
    items_ui(ui, items).or(coloured)
}

fn items_ui<const COUNT: usize>(ui: &mut Ui, items: [(bool, &str, Edit); COUNT]) -> Option<Edit> {
    items
        .map(|(applies, label, edit)| (applies && ui.button(label).clicked()).then_some(edit))
        .into_iter()
        .flatten()
        .next()
}
