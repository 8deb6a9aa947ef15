//! Seeded values of every type.

use fastrand::Rng;
use skep_types::calendar::{NANOS_PER_DAY, hybrid_to_proleptic, proleptic_to_hybrid};
use skep_types::{DataType, Field, Value};

use crate::files::Row;

pub const PRIMITIVES: &str = "a:boolean,b:tinyint,c:smallint,d:int,e:bigint,f:float,g:double,h:decimal(7,2),\
    i:decimal(18,0),j:decimal(38,10),k:string,l:varchar(5),m:char(4),n:binary,o:date,p:timestamp";
pub const NESTED: &str = "q:array<int>,r:map<string,date>,s:struct<x:timestamp,y:string>,\
    t:array<struct<k:decimal(9,3),v:map<string,array<string>>>>";

pub struct Generator {
    pub random: Rng,
    /// Timestamps are multiples of this.
    pub nanos: i128,
    /// Delimited text cannot tell some nested values apart, such as `[NULL]` and NULL.
    pub nested_nulls: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), nanos: 1, nested_nulls: true }
    }

    pub fn rows(&mut self, columns: &[Field], count: usize) -> Vec<Row> {
        (0..count).map(|_| columns.iter().map(|column| self.nullable(&column.data_type, true)).collect()).collect()
    }

    fn nullable(&mut self, data_type: &DataType, allowed: bool) -> Value {
        if allowed && self.random.u8(..8) == 0 { Value::Null } else { self.value(data_type) }
    }

    fn item(&mut self, data_type: &DataType) -> Value {
        self.nullable(data_type, self.nested_nulls)
    }

    fn count(&mut self) -> usize {
        self.random.usize(usize::from(!self.nested_nulls)..4)
    }

    /// A day that both calendars have.
    fn day(&mut self) -> i128 {
        let day = if self.random.bool() { self.random.i32(-719_000..2_900_000) } else { self.random.i32(0..20_000) };
        hybrid_to_proleptic(proleptic_to_hybrid(day)).into()
    }

    fn text(&mut self, longest: u32) -> Value {
        let length = self.random.u32(1..=longest);
        Value::text(
            &(0..length)
                .map(|_| self.random.choice("abN0,\"|é世".chars().collect::<Vec<_>>()).unwrap())
                .collect::<String>(),
        )
    }

    fn value(&mut self, data_type: &DataType) -> Value {
        match data_type {
            DataType::Float => Value::Float(((self.random.f32() - 0.5) * 1e9).into()),
            DataType::Double => Value::Float((self.random.f64() - 0.5) * 10f64.powi(self.random.i32(-20..20))),
            DataType::String => self.text(30),
            DataType::Varchar(length) | DataType::Char(length) => self.text(*length),
            DataType::Binary => Value::Bytes((0..self.random.usize(1..20)).map(|_| self.random.u8(..)).collect()),
            DataType::Date => Value::Int(self.day()),
            DataType::Timestamp => {
                let time = i128::from(self.random.i64(0..NANOS_PER_DAY));
                Value::Int(self.day() * i128::from(NANOS_PER_DAY) + time - time % self.nanos)
            }
            DataType::Array(element) => Value::List((0..self.count()).map(|_| self.item(element)).collect()),
            DataType::Map(_, value) => Value::List(
                (0..self.count()).flat_map(|key| [Value::text(&format!("k{key}")), self.item(value)]).collect(),
            ),
            DataType::Struct(fields) => Value::List(fields.iter().map(|field| self.item(&field.data_type)).collect()),
            DataType::Union(members) => {
                let tag = self.random.usize(..members.len());
                Value::List([Value::Int(tag as i128), self.value(&members[tag])].into())
            }
            _ => {
                let (least, greatest) = data_type.integer_range().unwrap();
                let bits = 128 - greatest.leading_zeros();
                Value::Int(match self.random.u8(..20) {
                    0 => least,
                    1 => greatest,
                    _ => self.random.i128(least..=greatest) >> self.random.u32(..bits),
                })
            }
        }
    }
}
