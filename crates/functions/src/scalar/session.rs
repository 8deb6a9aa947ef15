//! The session, and checks that stop a query.

use std::collections::HashSet;

use skep_types::calendar::split_day;

use crate::parameter::Digest;
use crate::prelude::*;

/// The date on which the query began, in the session's zone.
#[scalar(example = "current_date() = to_date(current_timestamp())")]
fn current_date(environment: &Environment) -> Date {
    Date(split_day(current_timestamp(environment).0).0)
}

/// When the query began, in the session's zone.
#[scalar(example = "year(current_timestamp()) > 2000")]
fn current_timestamp(environment: &Environment) -> Timestamp {
    Timestamp(environment.zone.to_local(environment.start_time))
}

/// The database that `USE` chose.
#[scalar(synonyms = "current_schema", example = "current_database() = 'default'")]
fn current_database(environment: &Environment, out: &mut StringWriter) {
    out.push_str(&environment.database);
}

/// The catalog, of which there is one.
#[scalar(example = "current_catalog() = 'hive'")]
fn current_catalog() -> &'static str {
    "hive"
}

/// The session's user.
#[scalar(synonyms = "logged_in_user", example = "current_user() IS NOT NULL")]
fn current_user(environment: &Environment, out: &mut StringWriter) {
    out.push_str(&environment.user);
}

/// The version of Hive whose dialect this is, and then skep's own.
#[scalar(synonyms = "buildversion", example = "version() LIKE '4.0.1 %'")]
fn version() -> &'static str {
    concat!("4.0.1 skep-", env!("CARGO_PKG_VERSION"))
}

/// A random UUID.
#[scalar(volatile, example = "length(uuid()) = 36")]
fn uuid(out: &mut StringWriter) {
    let uuid = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid();
    out.push_str(uuid.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()));
}

/// The name of the value's type.
#[scalar(takes = "value", example = "typeof(1.50 * 2) = 'decimal(4,1)'")]
fn r#typeof(call: &mut Call) -> Result<Bound> {
    call.arity(1, 1)?;
    let name = call.types[0].to_string();
    call.lenient(DataType::String, move |_, arena| Ok(Datum::text(arena.alloc_str(&name))))
}

struct Lines(HashSet<String, foldhash::fast::RandomState>);

impl Digest for Lines {
    fn digest(path: &str, _: &Environment) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::file(path, cause))?;
        Ok(Self(String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()))
    }
}

/// Whether the text is a whole line of a local file, whose path is a constant.
#[scalar(takes = "text, path", example = "NOT in_file('a', '/dev/null')")]
fn in_file(call: &mut Call) -> Result<Bound> {
    call.arity(2, 2)?;
    call.only_text(0)?;
    call.only_text(1)?;
    call.required_constant(1)?;
    let lines = call.digest::<Lines>(1)?;
    call.strict(DataType::Boolean, move |arguments, _| {
        Ok(Datum::boolean(lines.read(arguments[1])?.0.contains(arguments[0].as_text())))
    })
}

/// Stops the query unless the condition holds, and otherwise gives NULL.
#[scalar(volatile, takes = "condition", example = "assert_true(1 < 2) IS NULL")]
fn assert_true(call: &mut Call) -> Result<Bound> {
    call.arity(1, 1)?;
    call.primitive(0)?;
    call.types[0] = DataType::Boolean;
    call.lenient(DataType::Void, |arguments, _| match arguments[0].as_boolean() {
        true => Ok(Datum::NULL),
        false => Err(Error::execution("ASSERT_TRUE(): assertion failed.")),
    })
}

/// Stops the query with the message if the condition is false, and otherwise gives true.
#[scalar(volatile, takes = "condition[, message]", example = "enforce_constraint(1 < 2)")]
fn enforce_constraint(call: &mut Call) -> Result<Bound> {
    call.arity(1, 2)?;
    call.boolean(0)?;
    (1..call.count()).try_for_each(|at| call.text(at).map(drop))?;
    call.lenient(DataType::Boolean, |arguments, _| match arguments[0].non_null().is_none_or(Datum::as_boolean) {
        true => Ok(Datum::boolean(true)),
        false => Err(Error::execution(arguments.get(1).map_or("a constraint does not hold", |text| text.as_text()))),
    })
}

/// Stops the query if a subquery's count of rows is above one, and otherwise gives true.
#[scalar(volatile, example = "sq_count_check(1)")]
fn sq_count_check(count: i64) -> Result<bool> {
    if count > 1 { Err(Error::execution("a scalar subquery gave more than one row")) } else { Ok(true) }
}
