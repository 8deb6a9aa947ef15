//! Files that are read with other columns than they were written with, or that other programs wrote.

use std::fs::File;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;
use parquet::basic::{ColumnOrder, Encoding};
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{WriterProperties, WriterVersion};
use skep_types::Value;

use crate::files::{columns, format, printed, read, write};

#[test]
fn columns_are_matched_by_name_and_converted() {
    let written = columns("big:bigint,d:decimal(5,2),s:string,nested:array<struct<x:int,y:string>>");
    let nested = Value::List([Value::List([Value::Int(1), Value::text("y")].into())].into());
    let rows = [vec![Value::Int(1 << 40), Value::Int(12_345), Value::text("abc"), nested]];
    for name in ["parquet", "orc", "avro"] {
        let (folder, format) = (tempfile::tempdir().unwrap(), format(name, &[]));
        let path = write(folder.path(), &format, &written, &rows).unwrap();
        let now = columns("nested:array<struct<new:int,x:string>>,added:int,s:varchar(2),d:decimal(6,1),big:int");
        assert_eq!(printed(&path, &format, &now).unwrap(), [r#"[{"new":null,"x":"1"}]|NULL|ab|123.5|NULL"#], "{name}");
        assert!(
            printed(&path, &format, &columns("nested:int")).unwrap_err().message().contains("cannot be read as int")
        );
    }
}

#[test]
fn avro_defaults_aliases_enums_and_named_types() {
    let record = |fields: &str| format!(r#"{{"type": "record", "name": "r", /* a comment */ "fields": [{fields}]}}"#);
    let old = record(
        r#"{"name": "Suit", "type": {"type": "enum", "name": "e", "symbols": ["A", "B"]}}, {"name": "again", "type": "e"}"#,
    );
    let writer = format("avro", &[("avro.schema.literal", &old)]);
    let (folder, written) = (tempfile::tempdir().unwrap(), writer.serde_columns(&[]).unwrap().unwrap());
    assert_eq!(written, columns("suit:string,again:string"));
    let refusal = |row| write(folder.path(), &writer, &written, &[row]).unwrap_err().to_string();
    assert!(refusal(vec![Value::text("A"), Value::Null]).contains("again: the Avro schema does not allow NULL"));
    assert!(refusal(vec![Value::text("C"), Value::text("A")]).contains("'C' is not one of"));
    let path = write(folder.path(), &writer, &written, &[vec![Value::text("B"), Value::text("A")]]).unwrap();
    let read_as = |fields: &str| {
        let reader = format("avro", &[("avro.schema.literal", &record(fields))]);
        printed(&path, &reader, &reader.serde_columns(&[])?.unwrap())
    };
    let evolved = r#"{"name": "kind", "aliases": ["Suit"], "type": ["null", "string"]}, {"name": "n", "type": "long", "default": 7}"#;
    assert_eq!(read_as(evolved).unwrap(), ["B|7"]);
    assert!(read_as(r#"{"name": "n", "type": "long"}"#).unwrap_err().message().contains("no default"));
    assert!(read_as(r#"{"name": "next", "type": ["null", "r"]}"#).unwrap_err().message().contains("contains itself"));
}

#[test]
fn parquet_has_only_the_column_order_that_hive_knows() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(
        folder.path(),
        &format("parquet", &[]),
        &columns("f:float,s:string,t:timestamp"),
        &[vec![Value::Null; 3]],
    )
    .unwrap();
    let footer = ParquetMetaDataReader::new().parse_and_finish(&File::open(path).unwrap()).unwrap();
    assert!((0..3).all(|leaf| matches!(footer.file_metadata().column_order(leaf), ColumnOrder::TYPE_DEFINED_ORDER(_))));
}

#[test]
fn a_parquet_timestamp_past_all_dates_is_null() {
    let times: ArrayRef = Arc::new(arrow_array::TimestampMillisecondArray::from(vec![i64::MAX, 1000]));
    let (batch, file) = (RecordBatch::try_from_iter([("t", times)]).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let mut writer = ArrowWriter::try_new(File::create(&file).unwrap(), batch.schema(), None).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
    let rows = printed(file.path(), &format("parquet", &[]), &columns("t:timestamp"));
    assert_eq!(rows.unwrap(), ["NULL", "1970-01-01 00:00:01"]);
}

#[test]
fn parquet_version_two_and_its_encodings() {
    let mut random = fastrand::Rng::with_seed(7);
    let numbers: Vec<_> = (0..5000).map(|_| (random.u8(..5) > 0).then(|| random.i64(..) >> random.u8(..64))).collect();
    let texts =
        || Arc::new(numbers.iter().map(|number| number.map(|number| format!("n{number}"))).collect::<StringArray>());
    let arrays: [(&str, ArrayRef, Encoding); 6] = [
        ("a", Arc::new(Int64Array::from(numbers.clone())), Encoding::DELTA_BINARY_PACKED),
        (
            "b",
            Arc::new(numbers.iter().map(|number| number.map(|number| number as i32)).collect::<Int32Array>()),
            Encoding::DELTA_BINARY_PACKED,
        ),
        (
            "c",
            Arc::new(numbers.iter().map(|number| number.map(|number| number as f64)).collect::<Float64Array>()),
            Encoding::BYTE_STREAM_SPLIT,
        ),
        (
            "d",
            Arc::new(numbers.iter().map(|number| number.map(|number| number > 0)).collect::<BooleanArray>()),
            Encoding::RLE,
        ),
        ("e", texts(), Encoding::DELTA_BYTE_ARRAY),
        ("f", texts(), Encoding::DELTA_LENGTH_BYTE_ARRAY),
    ];
    let plain =
        WriterProperties::builder().set_writer_version(WriterVersion::PARQUET_2_0).set_dictionary_enabled(false);
    let properties = arrays
        .iter()
        .fold(plain, |properties, (name, _, encoding)| properties.set_column_encoding((*name).into(), *encoding));
    let batch = RecordBatch::try_from_iter(arrays.map(|(name, array, _)| (name, array))).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let properties =
        properties.set_compression(parquet::basic::Compression::SNAPPY).set_data_page_size_limit(4000).build();
    let mut writer = ArrowWriter::try_new(File::create(&file).unwrap(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).and_then(|()| writer.close()).unwrap();
    let row = |number: i64| {
        let text = Value::text(&format!("n{number}"));
        vec![
            Value::Int(number.into()),
            Value::Int((number as i32).into()),
            Value::Float(number as f64),
            Value::boolean(number > 0),
            text.clone(),
            text,
        ]
    };
    let expected: Vec<_> = numbers.iter().map(|number| number.map_or(vec![Value::Null; 6], row)).collect();
    let columns = columns("a:bigint,b:int,c:double,d:boolean,e:string,f:string");
    assert!(read(file.path(), &format("parquet", &[]), &columns).unwrap() == expected);
}
