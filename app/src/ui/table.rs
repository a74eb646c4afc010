//! A table that is sorted by a click on a column's title.

use std::cmp::Ordering;

use eframe::egui::{Align, Button, Label, Layout, RichText, Ui};
use egui_extras::TableBuilder;
use lucide_icons::Icon;

use super::theme;

pub enum Cell {
    Text(String),
    /// What it is sorted by, and what it reads.
    Number(Option<f64>, String),
}

pub struct Column<'a, Row> {
    pub title: &'static str,
    pub meaning: &'static str,
    /// Without one, it takes a share of what is left.
    pub width: Option<f32>,
    pub cell: &'a dyn Fn(&Row) -> Cell,
}

/// The column, and whether its usual order is turned round. Text runs from A, and numbers from the largest.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Order(pub usize, bool);

impl Order {
    pub const fn by(column: usize) -> Self {
        Self(column, false)
    }

    pub fn sort<Row>(self, rows: &mut Vec<Row>, columns: &[Column<'_, Row>]) {
        let mut keyed: Vec<_> = rows.drain(..).map(|row| ((columns[self.0].cell)(&row), row)).collect();
        keyed.sort_by(|(a, _), (b, _)| {
            let order = match (a, b) {
                (Cell::Text(a), Cell::Text(b)) => a.to_lowercase().cmp(&b.to_lowercase()),
                (Cell::Number(a, _), Cell::Number(b, _)) => b.unwrap_or(-1.0).total_cmp(&a.unwrap_or(-1.0)),
                _ => Ordering::Equal,
            };
            if self.1 { order.reverse() } else { order }
        });
        rows.extend(keyed.into_iter().map(|(_, row)| row));
    }
}

/// `rows` are in `order` already, and there is at least one.
pub fn ui<Row>(ui: &mut Ui, name: &str, columns: &[Column<'_, Row>], rows: &[Row], order: &mut Order) {
    let (spacing, fixed) = (theme::COLUMN_SPACING, columns.iter().filter_map(|column| column.width));
    ui.spacing_mut().item_spacing = [spacing, 0.0].into();
    let left = ui.available_width() - fixed.clone().sum::<f32>() - spacing * columns.len() as f32;
    let share = left.max(0.0) / (columns.len() - fixed.count()).max(1) as f32;
    let is_number = |column: &Column<'_, Row>| matches!((column.cell)(&rows[0]), Cell::Number(..));
    let layout = |is_number| if is_number { Layout::right_to_left } else { Layout::left_to_right }(Align::Center);

    let table = TableBuilder::new(ui).id_salt(name).striped(true).auto_shrink(false).min_scrolled_height(0.0);
    let table = columns.iter().fold(table, |table, column| {
        table.column(egui_extras::Column::exact(column.width.unwrap_or(share)).clip(true))
    });
    let table = table.header(theme::TABLE_ROW_HEIGHT, |mut header| {
        for (index, column) in columns.iter().enumerate() {
            header.col(|ui| {
                let arrow = if is_number(column) == order.1 { Icon::ChevronUp } else { Icon::ChevronDown };
                let title = match order.0 == index {
                    true => theme::strong(format!("{} {}", column.title, arrow.unicode())),
                    false => theme::quiet(column.title),
                };
                let button = ui.with_layout(layout(is_number(column)), |ui| ui.add(Button::new(title).frame(false)));
                if button.inner.on_hover_text(column.meaning).clicked() {
                    *order = Order(index, order.0 == index && !order.1);
                    ui.ctx().request_repaint();
                }
            });
        }
    });
    table.body(|body| {
        body.rows(theme::TABLE_ROW_HEIGHT, rows.len(), |mut row| {
            let shown = &rows[row.index()];
            for column in columns {
                row.col(|ui| {
                    let (Cell::Text(text) | Cell::Number(_, text)) = (column.cell)(shown);
                    ui.with_layout(layout(is_number(column)), |ui| ui.add(Label::new(RichText::new(text)).truncate()));
                });
            }
        });
    });
}
