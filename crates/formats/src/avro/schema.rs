//! Avro schemas, and the Hive types that they stand for.

use std::collections::HashMap;

use serde_json::{Map, Value as Json};
use skep_types::{DataType, Error, Field, Result};

/// Named types can be reused, so a short schema can stand for a huge one.
const MAX_TYPES: usize = 200_000;
const MAX_DEPTH: usize = 100;

#[derive(Clone)]
pub struct Schema {
    pub kind: Kind,
    pub data_type: DataType,
    /// Of a timestamp.
    pub nanos_per_unit: i64,
    pub is_wall_clock: bool,
    size: usize,
    depth: usize,
}

#[derive(Clone)]
pub enum Kind {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum(Vec<String>),
    Array(Box<Schema>),
    Map(Box<Schema>),
    Record(Vec<RecordField>),
    Union(Vec<Schema>),
}

#[derive(Clone)]
pub struct RecordField {
    pub name: String,
    pub aliases: Vec<String>,
    pub doc: Option<String>,
    pub default: Option<Json>,
    pub schema: Schema,
}

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::semantic(format!("invalid Avro schema: {cause}"))
}

impl Schema {
    pub fn parse(text: &str) -> Result<Self> {
        let json = serde_json::from_str(&without_comments(text)).map_err(invalid)?;
        Parser { named: HashMap::new(), types: 0 }.parse(&json, "")
    }

    fn new(kind: Kind) -> Self {
        let children: Vec<&Self> = match &kind {
            Kind::Array(child) | Kind::Map(child) => vec![child],
            Kind::Record(fields) => fields.iter().map(|field| &field.schema).collect(),
            Kind::Union(branches) => branches.iter().collect(),
            _ => Vec::new(),
        };
        let data_type = match &kind {
            Kind::Null => DataType::Void,
            Kind::Boolean => DataType::Boolean,
            Kind::Int => DataType::Int,
            Kind::Long => DataType::BigInt,
            Kind::Float => DataType::Float,
            Kind::Double => DataType::Double,
            Kind::Bytes | Kind::Fixed(_) => DataType::Binary,
            Kind::String | Kind::Enum(_) => DataType::String,
            Kind::Array(item) => DataType::array(item.data_type.clone()),
            Kind::Map(value) => DataType::map(DataType::String, value.data_type.clone()),
            Kind::Record(fields) => DataType::Struct(fields.iter().map(RecordField::column).collect()),
            Kind::Union(branches) => match &members(branches).collect::<Vec<_>>()[..] {
                [] => DataType::Void,
                [(_, only)] => only.data_type.clone(),
                several => DataType::Union(several.iter().map(|(_, member)| member.data_type.clone()).collect()),
            },
        };
        let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        Self { kind, data_type, nanos_per_unit: 1_000_000, is_wall_clock: false, size, depth }
    }

    /// Looks through a union that only makes a type nullable.
    pub fn non_null(&self) -> &Self {
        match &self.kind {
            Kind::Union(branches) if members(branches).count() == 1 => {
                members(branches).next().map_or(self, |(_, only)| only)
            }
            _ => self,
        }
    }

    /// The fields of a row.
    pub fn record_fields(&self) -> Result<&[RecordField]> {
        if let Kind::Record(fields) = &self.non_null().kind {
            Ok(fields)
        } else {
            Err(invalid("a table's schema must be a record"))
        }
    }
}

/// The branches of a union that are not null, with their positions.
pub fn members(branches: &[Schema]) -> impl Iterator<Item = (usize, &Schema)> {
    branches.iter().enumerate().filter(|(_, branch)| !matches!(branch.kind, Kind::Null))
}

impl RecordField {
    pub fn column(&self) -> Field {
        Field::new(self.name.to_lowercase(), self.schema.data_type.clone())
    }
}

/// Avro's parser allows Java's comments, and line breaks in strings.
pub fn without_comments(text: &str) -> String {
    let (mut plain, mut rest, mut in_string) = (String::with_capacity(text.len()), text, false);
    while let Some(first) = rest.chars().next() {
        let end_of = |ending: &str| rest[2..].find(ending).map_or(rest.len(), |at| 2 + at + ending.len());
        let (length, keep) = match rest.as_bytes() {
            [b'/', b'*', ..] if !in_string => (end_of("*/"), false),
            [b'/', b'/', ..] if !in_string => (end_of("\n"), false),
            [b'\\', b'\\' | b'"', ..] => (2, true),
            _ => (first.len_utf8(), !first.is_ascii_control()),
        };
        in_string ^= first == '"';
        plain += if keep { &rest[..length] } else { " " };
        rest = &rest[length..];
    }
    plain
}

struct Parser {
    /// None while the type is being defined.
    named: HashMap<String, Option<Schema>>,
    types: usize,
}

fn strings(json: Option<&Json>) -> Vec<String> {
    json.and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_str).map(str::to_owned).collect()
}

impl Parser {
    fn parse(&mut self, json: &Json, namespace: &str) -> Result<Schema> {
        let schema = match json {
            Json::String(name) => self.lookup(name, namespace)?,
            Json::Array(branches) => Schema::new(Kind::Union(
                branches.iter().map(|branch| self.parse(branch, namespace)).collect::<Result<_>>()?,
            )),
            Json::Object(object) => self.object(object, namespace)?,
            other => return Err(invalid(format!("{other} is not a type"))),
        };
        if self.types > MAX_TYPES || schema.depth > MAX_DEPTH {
            return Err(invalid(format!("it has more than {MAX_TYPES} types or {MAX_DEPTH} levels")));
        }
        Ok(schema)
    }

    fn lookup(&mut self, name: &str, namespace: &str) -> Result<Schema> {
        let schema = Schema::new(match name {
            "null" => Kind::Null,
            "boolean" => Kind::Boolean,
            "int" => Kind::Int,
            "long" => Kind::Long,
            "float" => Kind::Float,
            "double" => Kind::Double,
            "bytes" => Kind::Bytes,
            "string" => Kind::String,
            _ => match self
                .named
                .get(&format!("{namespace}.{name}"))
                .or(self.named.get(name))
                .or(self.named.get(&format!(".{name}")))
            {
                Some(Some(schema)) => {
                    self.types += schema.size;
                    return Ok(schema.clone());
                }
                Some(None) => return Err(invalid(format!("{name} contains itself, which no Hive type can"))),
                None => return Err(invalid(format!("no type is named {name}"))),
            },
        });
        Ok(schema)
    }

    fn object(&mut self, object: &Map<String, Json>, namespace: &str) -> Result<Schema> {
        let part = |key: &str| object.get(key).ok_or_else(|| invalid(format!("a type has no \"{key}\"")));
        let text = |key: &str| object.get(key).and_then(Json::as_str);
        let kind = match text("type") {
            Some("array") => Kind::Array(Box::new(self.parse(part("items")?, namespace)?)),
            Some("map") => Kind::Map(Box::new(self.parse(part("values")?, namespace)?)),
            Some(kind @ ("record" | "error" | "enum" | "fixed")) => {
                let name = part("name")?.as_str().unwrap_or_default();
                let (namespace, name) = name.rsplit_once('.').unwrap_or((text("namespace").unwrap_or(namespace), name));
                let full_name = format!("{namespace}.{name}");
                self.named.insert(full_name.clone(), None);
                let kind = match kind {
                    "enum" => Kind::Enum(strings(Some(part("symbols")?))),
                    "fixed" => {
                        Kind::Fixed(part("size")?.as_u64().ok_or_else(|| invalid("a size is not a number"))? as usize)
                    }
                    _ => {
                        let fields = part("fields")?.as_array().ok_or_else(|| invalid("\"fields\" is not an array"))?;
                        Kind::Record(fields.iter().map(|field| self.field(field, namespace)).collect::<Result<_>>()?)
                    }
                };
                let schema = with_logical_type(Schema::new(kind), object)?;
                self.named.insert(full_name, Some(schema.clone()));
                return Ok(schema);
            }
            _ => return with_logical_type(self.parse(part("type")?, namespace)?, object),
        };
        Ok(Schema::new(kind))
    }

    fn field(&mut self, json: &Json, namespace: &str) -> Result<RecordField> {
        let name = json["name"].as_str().ok_or_else(|| invalid("a field has no name"))?;
        Ok(RecordField {
            name: name.to_owned(),
            aliases: strings(json.get("aliases")),
            doc: json["doc"].as_str().map(str::to_owned),
            default: json.get("default").cloned(),
            schema: self
                .parse(json.get("type").ok_or_else(|| invalid(format!("field {name} has no type")))?, namespace)?,
        })
    }
}

fn with_logical_type(mut schema: Schema, object: &Map<String, Json>) -> Result<Schema> {
    let Some(logical) = object.get("logicalType").and_then(Json::as_str).map(str::to_lowercase) else {
        return Ok(schema);
    };
    // Old versions of Hive wrote these numbers as strings.
    let number =
        |key| object.get(key).and_then(|json| json.as_u64().or_else(|| json.as_str()?.parse().ok())).unwrap_or(0);
    let parse = |name: String| name.parse().map_err(|error: Error| invalid(error.message()));
    schema.data_type = match (&schema.kind, logical.strip_prefix("local-").unwrap_or(&logical)) {
        (Kind::Bytes | Kind::Fixed(_), "decimal") => {
            parse(format!("decimal({},{})", number("precision"), number("scale")))?
        }
        (Kind::String, "char" | "varchar") => parse(format!("{logical}({})", number("maxLength")))?,
        (Kind::Int, "date") => DataType::Date,
        (Kind::Long, unit @ ("timestamp-millis" | "timestamp-micros" | "timestamp-nanos")) => {
            schema.is_wall_clock = logical.starts_with("local-");
            schema.nanos_per_unit = [("millis", 1_000_000), ("micros", 1_000)]
                .iter()
                .find(|(name, _)| unit.ends_with(name))
                .map_or(1, |unit| unit.1);
            DataType::Timestamp
        }
        _ => return Ok(schema),
    };
    Ok(schema)
}
