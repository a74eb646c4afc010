//! Parquet, with the columns of the CSV table. What describes them and the run is in the file's metadata.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, Repetition, Type as Physical, ZstdLevel};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type as Schema;

use super::rows::{Type, Value};
use super::{Export, Progress};

/// Bounds the memory that a row group takes.
const GROUP_CELLS: usize = 4 << 20;

/// The cells of one column. Only the list of its type is filled.
#[derive(Clone, Default)]
struct Cells {
    /// 1 for each row that has a value, and 0 for the others.
    levels: Vec<i16>,
    integers: Vec<i64>,
    numbers: Vec<f64>,
    texts: Vec<ByteArray>,
}

impl Cells {
    #[inline]
    fn push(&mut self, value: Value<'_>) {
        match value {
            Value::Integer(integer) => self.integers.push(integer),
            Value::Number(number, _) if number.is_finite() => self.numbers.push(number),
            Value::Number(..) | Value::Text("") => return self.levels.push(0),
            Value::Text(text) => {
                let same = self.texts.last().filter(|last| last.data() == text.as_bytes()).cloned();
                self.texts.push(same.unwrap_or_else(|| text.into()));
            }
        }
        self.levels.push(1);
    }
}

pub fn write(export: &Export<'_>, output: &mut (dyn Write + Send), progress: &Progress) -> io::Result<u64> {
    let headers = export.headers();
    let mut writer = start(export, &headers, output).map_err(cause)?;
    let mut columns = vec![Cells::default(); headers.len()];
    let rows = export.rows(progress, &mut |row| {
        let mut cells = columns.iter_mut();
        export.cells(row, |value| cells.next().into_iter().for_each(|cells| cells.push(value)));
        if columns[0].levels.len() * columns.len() >= GROUP_CELLS {
            write_group(&mut writer, &headers, &mut columns).map_err(cause)?;
        }
        Ok(())
    })?;
    if !columns[0].levels.is_empty() {
        write_group(&mut writer, &headers, &mut columns).map_err(cause)?;
    }
    writer.close().map(|_| rows).map_err(cause)
}

fn start<W: Write + Send>(export: &Export<'_>, headers: &[(&str, Type)], output: W) -> Result<SerializedFileWriter<W>> {
    let field = |(name, kind): &(&str, Type)| {
        let (physical, converted) = match kind {
            Type::Integer => (Physical::INT64, ConvertedType::NONE),
            Type::Number => (Physical::DOUBLE, ConvertedType::NONE),
            Type::Text => (Physical::BYTE_ARRAY, ConvertedType::UTF8),
        };
        let field = Schema::primitive_type_builder(name, physical).with_converted_type(converted);
        field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
    };
    let schema =
        Schema::group_type_builder("frameglass").with_fields(headers.iter().map(field).collect::<Result<_>>()?);
    let setup = &export.focus.store.setup;
    let counters = export.counters().map(|(_, counter)| {
        serde_json::json!({"id": counter.id, "name": counter.name, "unit": counter.unit, "is_count": counter.is_count()})
    });
    let about = serde_json::json!({
        "game": export.focus.game().map(|game| &game.name), "sampled": export.is_sampled,
        "recorded_at": setup.recorded_at, "gpu": setup.gpu, "details": setup.details,
        "counters": counters.collect::<Vec<_>>(),
    });
    // Few numbers repeat often enough for a dictionary to beat zstd.
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_dictionary_enabled(false)
        .set_key_value_metadata(Some(vec![KeyValue::new("frameglass".to_owned(), about.to_string())]));
    for (name, _) in headers.iter().filter(|(_, kind)| *kind == Type::Text) {
        properties = properties.set_column_dictionary_enabled((*name).into(), true);
    }
    SerializedFileWriter::new(output, Arc::new(schema.build()?), Arc::new(properties.build()))
}

fn write_group<W: Write + Send>(
    writer: &mut SerializedFileWriter<W>,
    headers: &[(&str, Type)],
    columns: &mut [Cells],
) -> Result<()> {
    let mut group = writer.next_row_group()?;
    for ((_, kind), cells) in headers.iter().zip(columns.iter_mut().map(std::mem::take)) {
        let mut column = group.next_column()?.expect("the schema has a field for each header");
        let levels = Some(cells.levels.as_slice());
        match kind {
            Type::Integer => column.typed::<Int64Type>().write_batch(&cells.integers, levels, None),
            Type::Number => column.typed::<DoubleType>().write_batch(&cells.numbers, levels, None),
            Type::Text => column.typed::<ByteArrayType>().write_batch(&cells.texts, levels, None),
        }?;
        column.close()?;
    }
    group.close().map(drop)
}

fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(error) => error.downcast().map_or_else(io::Error::other, |error| *error),
        other => io::Error::other(other),
    }
}
