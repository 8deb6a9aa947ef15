//! How a table's or a partition's files are laid out, under Hive's class names.

use serde::{Deserialize, Serialize};

use crate::{Column, Properties};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StorageDescriptor {
    pub columns: Vec<Column>,
    pub input_format: String,
    pub output_format: String,
    /// The SerDe's class.
    pub serde: String,
    pub serde_properties: Properties,
    pub buckets: Option<Buckets>,
    pub skew: Option<Skew>,
}

impl StorageDescriptor {
    pub fn new(columns: Vec<Column>, format: FileFormat) -> Self {
        let serde_properties = Properties::from([("serialization.format".to_owned(), "1".to_owned())]);
        let mut storage = Self { columns, serde_properties, ..Self::default() };
        storage.set_format(format);
        storage
    }

    /// Sets the three classes, as `STORED AS` does.
    pub fn set_format(&mut self, format: FileFormat) {
        self.input_format = format.input_format().to_owned();
        self.output_format = format.output_format().to_owned();
        self.serde = format.serde().to_owned();
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buckets {
    pub columns: Vec<String>,
    pub count: u32,
    pub sorted_by: Vec<SortColumn>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SortColumn {
    pub name: String,
    pub ascending: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skew {
    pub columns: Vec<String>,
    /// The frequent values: each has one entry for each column.
    pub values: Vec<Vec<String>>,
    pub stored_as_directories: bool,
    /// The folders that `SET SKEWED LOCATION` gave to values.
    pub locations: Vec<(Vec<String>, String)>,
}

/// A name that `STORED AS` takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Text,
    Json,
    Sequence,
    Rc,
    Orc,
    Parquet,
    Avro,
}

impl FileFormat {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name.to_ascii_lowercase().as_str() {
            "textfile" => Self::Text,
            "jsonfile" => Self::Json,
            "sequencefile" => Self::Sequence,
            "rcfile" => Self::Rc,
            "orc" | "orcfile" => Self::Orc,
            "parquet" | "parquetfile" => Self::Parquet,
            "avro" | "avrofile" => Self::Avro,
            _ => return None,
        })
    }

    pub const fn input_format(self) -> &'static str {
        match self {
            Self::Text | Self::Json => "org.apache.hadoop.mapred.TextInputFormat",
            Self::Sequence => "org.apache.hadoop.mapred.SequenceFileInputFormat",
            Self::Rc => "org.apache.hadoop.hive.ql.io.RCFileInputFormat",
            Self::Orc => "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
            Self::Parquet => "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
            Self::Avro => "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
        }
    }

    pub const fn output_format(self) -> &'static str {
        match self {
            Self::Text | Self::Json => "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
            Self::Sequence => "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
            Self::Rc => "org.apache.hadoop.hive.ql.io.RCFileOutputFormat",
            Self::Orc => "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
            Self::Parquet => "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
            Self::Avro => "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
        }
    }

    pub const fn serde(self) -> &'static str {
        match self {
            Self::Text | Self::Sequence => "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
            Self::Json => "org.apache.hadoop.hive.serde2.JsonSerDe",
            Self::Rc => "org.apache.hadoop.hive.serde2.columnar.LazyBinaryColumnarSerDe",
            Self::Orc => "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
            Self::Parquet => "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
            Self::Avro => "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
        }
    }
}
