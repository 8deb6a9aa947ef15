//! CAST, under the session's settings.

use skep_types::coercion::{can_cast, is_temporal};
use skep_types::{DataType, Datum, Error, Result, cast, decimal};

use crate::{Environment, Routine};

/// Refuses a CAST that a query may not ask for.
pub fn check_cast(from: &DataType, to: &DataType, environment: &Environment) -> Result<()> {
    const STRICT: &str = "hive.strict.timestamp.conversion";
    let refusal = || Error::semantic(format!("{from} cannot be cast to {to}")).with_code(10014);
    if !can_cast(from, to) {
        return Err(refusal());
    }
    let is_number = to.is_integer() || to.is_floating() || *to == DataType::Boolean;
    let mixes = (from.is_numeric() && is_temporal(to)) || (is_temporal(from) && is_number);
    if mixes && environment.settings.get(STRICT).is_none_or(|value| value.eq_ignore_ascii_case("true")) {
        return Err(refusal().with_help(format!("SET {STRICT}=false allows it")));
    }
    Ok(())
}

/// The routine of one argument that does any cast.
pub fn prepare_cast(from: &DataType, to: &DataType, environment: &Environment) -> Result<Routine> {
    let (from, to, zone) = (from.clone(), to.clone(), environment.zone.clone());
    Ok(match (&from, &to) {
        (&DataType::Decimal(from), DataType::Double) => Routine::new(move |arguments, _| {
            let value = arguments[0].non_null();
            Ok(value.map_or(Datum::NULL, |value| Datum::float(decimal::to_double(value.as_wide(), from.scale))))
        }),
        (_, DataType::Timestamp)
            if (from.is_integer() || from == DataType::Boolean)
                && environment.settings.is_on("hive.int.timestamp.conversion.in.seconds") =>
        {
            let seconds = DataType::decimal(19, 0);
            Routine::new(move |arguments, arena| Ok(cast(arguments[0], &seconds, &to, &zone, arena)))
        }
        _ => Routine::new(move |arguments, arena| Ok(cast(arguments[0], &from, &to, &zone, arena))),
    })
}
