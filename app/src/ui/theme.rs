//! Every colour and size of the window.

use eframe::egui::epaint::text::{FontInsert, FontPriority, InsertFontFamily};
use eframe::egui::{self, Color32, FontData, FontFamily, FontId, Frame, Margin, RichText, Stroke, TextStyle, vec2};
use frameglass_backend::analysis::Limit;
use lucide_icons::Icon;

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

pub const BACKGROUND: Color32 = rgb(0x14161A);
pub const PANEL: Color32 = rgb(0x1B1E24);
pub const RAISED: Color32 = rgb(0x282C35);
pub const HOVERED: Color32 = rgb(0x353B47);
pub const HAIRLINE: Color32 = rgb(0x2C313A);
pub const GRID: Color32 = rgb(0x22262D);
pub const TEXT: Color32 = rgb(0xD5D9E0);
pub const STRONG: Color32 = rgb(0xFFFFFF);
pub const QUIET: Color32 = rgb(0x949CAA);
pub const DIM: Color32 = rgb(0x6B7380);

// The Okabe-Ito set, which stays distinct for colour-blind eyes.
pub const SKY: Color32 = rgb(0x56B4E9);
pub const ORANGE: Color32 = rgb(0xE69F00);
pub const VERMILION: Color32 = rgb(0xD55E00);
pub const BLUE: Color32 = rgb(0x0072B2);
const GREEN: Color32 = rgb(0x009E73);
const PINK: Color32 = rgb(0xCC79A7);
const DATA: [Color32; 5] = [SKY, ORANGE, GREEN, PINK, rgb(0xF0E442)];
/// For waves that issue, and then for each stall reason in its order.
pub const STALLS: [Color32; 10] = [DATA[2], ORANGE, DATA[4], DATA[3], SKY, BLUE, VERMILION, TEXT, QUIET, DIM];

pub const BAND_OPACITY: f32 = 0.38;
pub const FILL_OPACITY: f32 = 0.10;

pub const ROW_HEIGHT: f32 = 24.0;
pub const BROWSER_WIDTH: f32 = 264.0;
pub const STATISTICS_WIDTH: f32 = 204.0;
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
pub const TRACK_HEIGHTS: std::ops::RangeInclusive<f32> = 62.0..=130.0;

pub const BODY: FontId = FontId::proportional(12.5);
pub const SMALL: FontId = FontId::proportional(11.0);
pub const ANSWER: FontId = FontId::proportional(15.5);
pub const SUBHEADLINE: FontId = FontId::proportional(20.0);
pub const HEADLINE: FontId = FontId::proportional(26.0);

/// A counter has the same colour wherever and whenever it is shown.
pub fn colour_of(id: &str) -> Color32 {
    DATA[id.bytes().fold(0usize, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % DATA.len()]
}

pub fn colour_of_limit(limit: Limit) -> Color32 {
    match limit {
        Limit::Gpu => GREEN,
        Limit::Cpu => PINK,
        Limit::Cap => SKY,
        Limit::NotGpu => QUIET,
        Limit::Unknown => HOVERED,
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
    RichText::new(text).color(QUIET)
}

pub fn strong(text: impl Into<String>) -> RichText {
    RichText::new(text).color(STRONG)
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

pub fn bar_frame() -> Frame {
    Frame::new().fill(PANEL).inner_margin(Margin::symmetric(12, 5))
}

pub fn side_frame() -> Frame {
    Frame::new().fill(PANEL).inner_margin(12)
}

pub fn plot_frame() -> Frame {
    Frame::new().fill(BACKGROUND).inner_margin(Margin::symmetric(10, 8))
}

pub fn card_frame() -> Frame {
    Frame::new().fill(RAISED).corner_radius(4).inner_margin(Margin::symmetric(10, 7))
}

pub fn install(ctx: &egui::Context) {
    let family = InsertFontFamily { family: FontFamily::Proportional, priority: FontPriority::Lowest };
    let lowered = egui::FontTweak { y_offset_factor: 0.1, ..Default::default() };
    ctx.add_font(FontInsert::new(
        "icons",
        FontData::from_static(lucide_icons::LUCIDE_FONT_BYTES).tweak(lowered),
        vec![family],
    ));
    ctx.set_theme(egui::Theme::Dark);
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
        (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color) = (PANEL, PANEL, BACKGROUND);
        visuals.window_stroke = Stroke::new(1.0, HOVERED);
        (visuals.selection.bg_fill, visuals.selection.stroke.color) = (BLUE, STRONG);
        let widgets = &mut visuals.widgets;
        (widgets.noninteractive.fg_stroke.color, widgets.noninteractive.bg_stroke.color) = (TEXT, HAIRLINE);
        for (widget, fill) in
            [(&mut widgets.inactive, RAISED), (&mut widgets.hovered, HOVERED), (&mut widgets.open, HOVERED)]
        {
            (widget.weak_bg_fill, widget.bg_fill, widget.fg_stroke.color) = (fill, HOVERED, TEXT);
        }
    });
}
