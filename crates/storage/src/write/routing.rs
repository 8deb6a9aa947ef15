//! Which partition and which bucket each row goes to.

use arrow_array::RecordBatch;
use foldhash::HashMap;
use skep_catalog::{Buckets, Column, DEFAULT_PARTITION, Table};
use skep_column::for_each_datum;
use skep_types::zone::Zone;
use skep_types::{Arena, DataType, Datum, Error, Result, Settings, hash, text};

/// How the rows of one partition are shared among its files.
pub(crate) enum Spread {
    Evenly(usize),
    Buckets { positions: Vec<usize>, types: Vec<DataType>, count: usize, version: u8 },
}

impl Spread {
    pub fn buckets(table: &Table, buckets: &Buckets) -> Result<Self> {
        let position = |name: &String| {
            let found = table.columns().iter().position(|column| column.name == *name);
            found
                .ok_or_else(|| Error::semantic(format!("{} is bucketed by {name}, which it no longer has", table.name)))
        };
        Ok(Self::hashed(table, buckets.columns.iter().map(position).collect::<Result<_>>()?, buckets.count as usize))
    }

    pub fn hashed(table: &Table, positions: Vec<usize>, count: usize) -> Self {
        if positions.is_empty() || count <= 1 {
            return Self::Evenly(1);
        }
        let types = positions.iter().map(|&position| table.columns()[position].data_type.clone()).collect();
        Self::Buckets { positions, types, count, version: table.bucketing_version() }
    }
}

/// Numbers the partitions, and the outputs within them, in the order in which they appear.
pub(crate) struct Router {
    key_positions: Vec<usize>,
    key_types: Vec<DataType>,
    spread: Spread,
    zone: Zone,
    default_name: String,
    /// Keyed by the values' texts, each followed by a byte that UTF-8 never has.
    partitions: HashMap<Vec<u8>, usize>,
    outputs: HashMap<(usize, usize), u32>,
    new_partitions: Vec<Vec<String>>,
    new_outputs: Vec<(usize, usize)>,
    rows_seen: usize,
}

const VALUE_END: u8 = 0xff;

impl Router {
    /// The dynamic keys follow `data_columns` other columns in each batch.
    pub fn new(data_columns: usize, dynamic_keys: &[Column], spread: Spread, settings: &Settings) -> Result<Self> {
        Ok(Self {
            key_positions: (data_columns..data_columns + dynamic_keys.len()).collect(),
            key_types: dynamic_keys.iter().map(|key| key.data_type.clone()).collect(),
            spread,
            zone: skep_types::zone(settings)?,
            default_name: settings.get("hive.exec.default.partition.name").unwrap_or(DEFAULT_PARTITION).to_owned(),
            partitions: HashMap::default(),
            outputs: HashMap::default(),
            new_partitions: Vec::new(),
            new_outputs: Vec::new(),
            rows_seen: 0,
        })
    }

    /// The output of each row, or None if all go to the first.
    pub fn route(&mut self, batch: &RecordBatch) -> Option<Vec<u32>> {
        if self.key_positions.is_empty() && matches!(self.spread, Spread::Evenly(1)) {
            self.output(0, 0);
            return None;
        }
        let arena = Arena::new();
        let partitions = self.partitions_of(batch, &arena);
        let numbers: Vec<_> = match &self.spread {
            Spread::Evenly(count) => (0..batch.num_rows()).map(|row| (self.rows_seen + row) % count).collect(),
            Spread::Buckets { positions, types, count, version } => {
                let bucket = |key| hash::bucket_number(hash::bucket_hash(key, types, *version), *count as u32) as usize;
                rows_of(batch, positions, &arena).chunks(positions.len()).map(bucket).collect()
            }
        };
        self.rows_seen += batch.num_rows();
        Some(partitions.into_iter().zip(numbers).map(|(partition, number)| self.output(partition, number)).collect())
    }

    /// The dynamic values of the partitions that have appeared since the last call.
    pub fn take_new_partitions(&mut self) -> Vec<Vec<String>> {
        std::mem::take(&mut self.new_partitions)
    }

    /// The partition and the file number of the outputs that have appeared since the last call.
    pub fn take_new_outputs(&mut self) -> Vec<(usize, usize)> {
        std::mem::take(&mut self.new_outputs)
    }

    fn output(&mut self, partition: usize, number: usize) -> u32 {
        let next = self.outputs.len() as u32;
        *self.outputs.entry((partition, number)).or_insert_with(|| {
            self.new_outputs.push((partition, number));
            next
        })
    }

    fn partitions_of(&mut self, batch: &RecordBatch, arena: &Arena) -> Vec<usize> {
        if self.key_positions.is_empty() {
            return vec![0; batch.num_rows()];
        }
        let keys = rows_of(batch, &self.key_positions, arena);
        let (mut known, mut name) = (HashMap::default(), Vec::new());
        keys.chunks(self.key_types.len())
            .map(|key| *known.entry(key).or_insert_with(|| self.partition_of(key, &mut name)))
            .collect()
    }

    fn partition_of(&mut self, key: &[Datum<'_>], name: &mut Vec<u8>) -> usize {
        name.clear();
        for (&value, data_type) in key.iter().zip(&self.key_types) {
            if value.is_null() || (value.is_bytes() && value.as_bytes().is_empty()) {
                name.extend(self.default_name.bytes());
            } else {
                let start = name.len();
                text::write(name, value, data_type, &self.zone);
                if str::from_utf8(&name[start..]).is_err() {
                    let repaired = String::from_utf8_lossy(&name.split_off(start)).into_owned();
                    name.extend(repaired.bytes());
                }
            }
            name.push(VALUE_END);
        }
        if let Some(&known) = self.partitions.get(name) {
            return known;
        }
        let values = name.split(|&byte| byte == VALUE_END).take(key.len());
        self.new_partitions.push(values.map(|value| String::from_utf8_lossy(value).into_owned()).collect());
        self.partitions.insert(name.clone(), self.partitions.len());
        self.partitions.len() - 1
    }
}

/// Some columns' values, row by row.
fn rows_of<'a>(batch: &'a RecordBatch, positions: &[usize], arena: &'a Arena) -> Vec<Datum<'a>> {
    let mut rows = vec![Datum::NULL; batch.num_rows() * positions.len()];
    for (index, &position) in positions.iter().enumerate() {
        for_each_datum(batch.column(position), 0..batch.num_rows(), arena, |row, datum| {
            rows[row * positions.len() + index] = datum;
        });
    }
    rows
}
