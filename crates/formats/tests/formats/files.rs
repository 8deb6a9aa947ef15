//! Writes and reads files as rows of values.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatch;
use skep_column::{ArrayBuilder, Bounds};
use skep_formats::{Classes, Format};
use skep_types::{Arena, DataType, Field, Result, Settings, Value, Zone, text};

pub type Row = Vec<Value>;

/// From `a:int,b:string`.
pub fn columns(text: &str) -> Vec<Field> {
    let Ok(DataType::Struct(fields)) = format!("struct<{text}>").parse() else { panic!("not columns: {text}") };
    fields.to_vec()
}

/// `name` is one for STORED AS, perhaps with `/` and another SerDe. Each option is both a setting and a property.
pub fn format(name: &str, options: &[(&str, &str)]) -> Format {
    let (stored_as, serde) = name.split_once('/').map_or((name, None), |(stored_as, serde)| (stored_as, Some(serde)));
    let classes = Classes::stored_as(stored_as).unwrap();
    let classes = Classes { serde: serde.unwrap_or(classes.serde), ..classes };
    Format::resolve(classes, options.iter().copied(), &settings(options)).unwrap()
}

pub fn settings(options: &[(&str, &str)]) -> Settings {
    let mut settings = Settings::default();
    settings.set("hive.local.time.zone", "America/Denver");
    options.iter().for_each(|(name, value)| settings.set(name, value));
    settings
}

pub fn write(folder: &Path, format: &Format, columns: &[Field], rows: &[Row]) -> Result<PathBuf> {
    let path = folder.join(format!("rows{}", format.extension()));
    let mut writer = format.writer(Box::new(File::create(&path).unwrap()), &path, columns)?;
    let arena = Arena::new();
    for rows in rows.chunks(3000) {
        let array = |(at, column): (usize, &Field)| {
            let mut builder = ArrayBuilder::new(&column.data_type);
            rows.iter().for_each(|row| builder.push(row[at].datum(&arena)));
            builder.finish().unwrap()
        };
        let arrays = columns.iter().enumerate().map(array).collect();
        writer.write(&RecordBatch::try_new(Field::arrow_schema(columns), arrays).unwrap())?;
    }
    writer.finish().map(|()| path)
}

pub fn read_some(
    path: &Path,
    format: &Format,
    columns: &[Field],
    wanted: &[usize],
    bounds: &[Bounds],
) -> Result<Vec<Row>> {
    let (mut rows, arena) = (Vec::new(), Arena::new());
    for split in format.open(Arc::new(path.to_owned()), columns, wanted)? {
        for segment in split.read(bounds)? {
            let segment = segment?;
            let row = |row| segment.columns.iter().map(|column| column.datum(row, &arena).into()).collect();
            rows.extend((0..segment.rows).map(row));
        }
    }
    Ok(rows)
}

pub fn read(path: &Path, format: &Format, columns: &[Field]) -> Result<Vec<Row>> {
    read_some(path, format, columns, &(0..columns.len()).collect::<Vec<_>>(), &[])
}

/// Each row as Hive prints it, with `|` between its values.
pub fn printed(path: &Path, format: &Format, columns: &[Field]) -> Result<Vec<String>> {
    let arena = Arena::new();
    let print = |(value, column): (&Value, &Field)| text::to_string(value.datum(&arena), &column.data_type, &Zone::UTC);
    let line = |row: &Row| row.iter().zip(columns).map(print).collect::<Vec<_>>().join("|");
    Ok(read(path, format, columns)?.iter().map(line).collect())
}

/// Reads `content` as a file of a table with the columns `schema`.
pub fn parse(content: impl AsRef<[u8]>, format: &Format, schema: &str) -> Result<Vec<String>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    printed(file.path(), format, &columns(schema))
}
