//! Every colour and size of the window.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use eframe::egui::{self, Color32, FontData, FontFamily, FontId, Frame, Margin, RichText, Stroke, TextStyle, vec2};
use frameglass_backend::analysis::Limit;
use frameglass_backend::counter::{Hue, Pick};
use lucide_icons::Icon;

/// Each has a value for the dark theme and one for the light.
macro_rules! colours {
    ($($name:ident: $dark:literal, $light:literal;)*) => {
        $(pub fn $name() -> Color32 {
            let hex: u32 = if IS_LIGHT.load(Relaxed) { $light } else { $dark };
            Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
        })*
    };
}

static IS_LIGHT: AtomicBool = AtomicBool::new(false);

colours! {
    background: 0x14161A, 0xFFFFFF;
    panel: 0x1B1E24, 0xF3F4F7;
    raised: 0x282C35, 0xE4E7EC;
    hovered: 0x353B47, 0xD2D7DF;
    hairline: 0x2C313A, 0xD5D9E0;
    grid: 0x22262D, 0xE9EBEF;
    selected: 0x0072B2, 0xB5DCF5;
    text: 0xD5D9E0, 0x2A2F38;
    bright: 0xFFFFFF, 0x000000;
    muted: 0x949CAA, 0x555D6B;
    dim: 0x7D8593, 0x6B7380;
}

// The Okabe-Ito set, which stays distinct for colour-blind eyes. On white, its three lightest are darkened.
colours! {
    sky: 0x56B4E9, 0x1F8AC9;
    orange: 0xE69F00, 0xA86A00;
    green: 0x009E73, 0x008C66;
    pink: 0xCC79A7, 0xB5588E;
    yellow: 0xF0E442, 0x8C8400;
    vermilion: 0xD55E00, 0xC94F00;
    blue: 0x0072B2, 0x0065A0;
}

/// For waves that issue, and then for each stall reason in its order.
pub fn stalls() -> [Color32; 10] {
    [green(), orange(), yellow(), pink(), sky(), blue(), vermilion(), text(), muted(), dim()]
}

pub const LINE_WIDTH: f32 = 1.2;
pub const BAND_OPACITY: f32 = 0.38;
pub const FILL_OPACITY: f32 = 0.10;

pub const ROW_HEIGHT: f32 = 24.0;

pub const TILE_HEIGHT: f32 = 42.0;
pub const DETAILS_HEIGHT: f32 = 148.0;
pub const DIALOG_WIDTH: f32 = 480.0;
pub const GUTTER_WIDTH: f32 = 62.0;
pub const OVERVIEW_HEIGHT: f32 = 20.0;
pub const RULER_HEIGHT: f32 = 20.0;
pub const STRIP_HEIGHT: f32 = 92.0;
pub const BAND_HEIGHT: f32 = 14.0;
pub const ANSWER_HEIGHT: f32 = 36.0;
pub const CHART_HEIGHT: f32 = 170.0;
pub const STALLS_HEIGHT: f32 = 170.0;
pub const STATE_WIDTH: f32 = 84.0;
/// With a cell's margins, it makes `ROW_HEIGHT`.
pub const TABLE_ROW_HEIGHT: f32 = 20.0;
pub const COLUMN_SPACING: f32 = 12.0;
pub const TRACK_HEADER_HEIGHT: f32 = 20.0;
pub const LOWEST_TRACK: f32 = 40.0;
pub const TALLEST_TRACK: f32 = 700.0;
/// Of those that share the room.
pub const TRACK_HEIGHTS: std::ops::RangeInclusive<f32> = 62.0..=130.0;

pub const BODY: FontId = FontId::proportional(12.5);
pub const SMALL: FontId = FontId::proportional(11.0);
pub const ANSWER: FontId = FontId::proportional(15.5);
pub const SUBHEADLINE: FontId = FontId::proportional(20.0);
pub const HEADLINE: FontId = FontId::proportional(26.0);

/// A counter has the same colour wherever and whenever it is shown.
pub fn colour_of(id: &str) -> Color32 {
    // The last two hues stand for a frame's state.
    colour_of_hue(Hue::ALL[id.bytes().fold(0usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % 5])
}

pub fn colour_of_hue(hue: Hue) -> Color32 {
    [sky, orange, green, pink, yellow, vermilion, blue][hue as usize]()
}

pub fn colour_of_track(pick: &Pick) -> Color32 {
    pick.look.colour.map_or_else(|| colour_of(&pick.id), colour_of_hue)
}

pub fn colour_of_limit(limit: Limit) -> Color32 {
    match limit {
        Limit::Gpu => green(),
        Limit::Cpu => pink(),
        Limit::Cap => sky(),
        Limit::NotGpu => muted(),
        Limit::Unknown => hovered(),
    }
}

pub fn text_field<'a>(text: &'a mut String, hint: &str) -> egui::TextEdit<'a> {
    egui::TextEdit::singleline(text).hint_text(hint).desired_width(f32::INFINITY).margin(Margin::symmetric(8, 4))
}

/// Of a panel under the timeline, with a line for its title and this many rows.
pub fn drawer_height(rows: usize) -> f32 {
    30.0 + if rows == 0 { 0.0 } else { 6.0 + rows as f32 * ROW_HEIGHT }
}

pub fn quiet(text: impl Into<String>) -> RichText {
    RichText::new(text).color(muted())
}

pub fn strong(text: impl Into<String>) -> RichText {
    RichText::new(text).color(bright())
}

pub fn faint(text: impl Into<String>) -> RichText {
    RichText::new(text).font(SMALL).color(dim())
}

/// The button that matters most where it stands.
pub fn filled_button(label: &str, fill: Color32) -> egui::Button<'static> {
    egui::Button::new(RichText::new(label).color(Color32::WHITE)).fill(fill)
}

/// Like `icon_button`, with a menu.
pub fn icon_menu<T>(ui: &mut egui::Ui, icon: Icon, name: &str, contents: impl FnOnce(&mut egui::Ui) -> T) -> Option<T> {
    let menu = ui.menu_button(icon.unicode().to_string(), contents);
    menu.response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, name));
    menu.response.on_hover_text(name);
    menu.inner
}

pub fn with_icon(icon: Icon, text: &str) -> String {
    format!("{}  {text}", icon.unicode())
}

/// A frameless button that shows only an icon. `name` is its tooltip and its name for screen readers.
pub fn icon_button(ui: &mut egui::Ui, icon: Icon, name: &str) -> egui::Response {
    let response = ui.add(egui::Button::new(icon.unicode().to_string()).frame_when_inactive(false).small());
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, name));
    response.on_hover_text(name)
}

/// A quiet menu that shows the current choice. Returns a new one.
pub fn small_menu<T: Copy + PartialEq>(ui: &mut egui::Ui, current: T, choices: &[(T, String)]) -> Option<T> {
    let label = choices.iter().find(|(choice, _)| *choice == current).map_or("", |(_, label)| label);
    let button = egui::Button::new(quiet(format!("{label} {}", Icon::ChevronDown.unicode())).font(SMALL));
    let mut chosen = None;
    egui::containers::menu::MenuButton::from_button(button.frame_when_inactive(false).small()).ui(ui, |ui| {
        for (choice, label) in choices {
            chosen = chosen.or(ui.selectable_label(*choice == current, label).clicked().then_some(*choice));
        }
    });
    chosen
}

pub fn swatch_ui(ui: &mut egui::Ui, colour: Color32) {
    let (_, swatch) = ui.allocate_space(vec2(8.0, 8.0));
    ui.painter().rect_filled(swatch, 2, colour);
}

pub fn bar_frame() -> Frame {
    Frame::new().fill(panel()).inner_margin(Margin::symmetric(12, 5))
}

pub fn side_frame() -> Frame {
    Frame::new().fill(panel()).inner_margin(12)
}

pub fn plot_frame() -> Frame {
    Frame::new().fill(background()).inner_margin(Margin::symmetric(10, 8))
}

pub fn card_frame() -> Frame {
    Frame::new().fill(raised()).corner_radius(4).inner_margin(Margin::symmetric(10, 7))
}

pub fn install(ctx: &egui::Context) {
    let (mut fonts, lowered) =
        (egui::FontDefinitions::default(), egui::FontTweak { y_offset_factor: 0.1, ..Default::default() });
    fonts
        .font_data
        .insert("icons".into(), FontData::from_static(lucide_icons::LUCIDE_FONT_BYTES).tweak(lowered).into());
    // After the letters, but before egui's own icons, which use some of the same code points.
    fonts.families.entry(FontFamily::Proportional).or_default().insert(1, "icons".into());
    ctx.set_fonts(fonts);
    // What is out of sight is not drawn in the first place, and finding a plot's bounds costs as much as making it.
    ctx.tessellation_options_mut(|options| options.coarse_tessellation_culling = false);
    ctx.set_theme(if IS_LIGHT.load(Relaxed) { egui::Theme::Light } else { egui::Theme::Dark });
    set_style(ctx);
}

/// Call before drawing. The user or the desktop may have changed the theme.
pub fn follow(ctx: &egui::Context) {
    let is_light = ctx.theme() == egui::Theme::Light;
    if IS_LIGHT.swap(is_light, Relaxed) != is_light {
        set_style(ctx);
        ctx.request_discard("the theme changed");
    }
}

fn set_style(ctx: &egui::Context) {
    ctx.global_style_mut(|style| {
        style.text_styles = [
            (TextStyle::Body, BODY),
            (TextStyle::Button, BODY),
            (TextStyle::Small, SMALL),
            (TextStyle::Heading, FontId::proportional(16.0)),
            (TextStyle::Monospace, FontId::monospace(11.5)),
        ]
        .into();
        style.spacing.button_padding = vec2(8.0, 3.0);
        style.spacing.item_spacing = vec2(6.0, 4.0);
        style.interaction.selectable_labels = false;
        let visuals = &mut style.visuals;
        (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (panel(), panel(), background());
        visuals.window_stroke = Stroke::new(1.0, hovered());
        (visuals.selection.bg_fill, visuals.selection.stroke.color) = (selected(), bright());
        let widgets = &mut visuals.widgets;
        (widgets.noninteractive.fg_stroke.color, widgets.noninteractive.bg_stroke.color) = (text(), hairline());
        for (widget, fill) in
            [(&mut widgets.inactive, raised()), (&mut widgets.hovered, hovered()), (&mut widgets.open, hovered())]
        {
            (widget.weak_bg_fill, widget.bg_fill, widget.fg_stroke.color) = (fill, hovered(), text());
        }
    });
}
