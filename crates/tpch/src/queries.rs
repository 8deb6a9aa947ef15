//! TPC-H's queries: the specification's templates, which `tpchgen` has, with its validation parameters.

/// For each query, the values of `:1`, `:2` and so on, and how many rows it asks for.
const PARAMETERS: [(&[&str], Option<u32>); 22] = [
    (&["90"], None),
    (&["15", "BRASS", "EUROPE"], Some(100)),
    (&["BUILDING", "1995-03-15"], Some(10)),
    (&["1993-07-01"], None),
    (&["ASIA", "1994-01-01"], None),
    (&["1994-01-01", "0.06", "24"], None),
    (&["FRANCE", "GERMANY"], None),
    (&["BRAZIL", "AMERICA", "ECONOMY ANODIZED STEEL"], None),
    (&["green"], None),
    (&["1993-10-01"], Some(20)),
    (&["GERMANY", FRACTION], None),
    (&["MAIL", "SHIP", "1994-01-01"], None),
    (&["special", "requests"], None),
    (&["1995-09-01"], None),
    (&["1996-01-01"], None),
    (&["Brand#45", "MEDIUM POLISHED", "49", "14", "23", "45", "19", "3", "36", "9"], None),
    (&["Brand#23", "MED BOX"], None),
    (&["300"], Some(100)),
    (&["Brand#12", "Brand#23", "Brand#34", "1", "10", "20"], None),
    (&["forest", "1994-01-01", "CANADA"], None),
    (&["SAUDI ARABIA"], Some(100)),
    (&["13", "31", "23", "29", "30", "18", "17"], None),
];

/// Stands for the one parameter that depends on the scale.
const FRACTION: &str = ":fraction";

/// The query with a number from 1 to 22.
pub fn query(number: u8, scale: f64) -> String {
    let (values, limit) = PARAMETERS[usize::from(number) - 1];
    let mut text = tpchgen::q_and_a::queries::query(number.into()).unwrap_or_default().to_owned();
    // From the last, since `:1` is the start of `:10`.
    for (index, value) in values.iter().enumerate().rev() {
        text = text.replace(&format!(":{}", index + 1), value);
    }
    let text = text.replace(FRACTION, &format!("{:.10}", 0.0001 / scale)).replace(":s", "0");
    let mut statements = text.trim().split(';');
    let first = statements.next().unwrap_or_default();
    // One query makes a view, reads it and drops it. The specification allows a common table in the view's place.
    let text = match first.strip_prefix("create view").and_then(|view| view.split_once(") as")) {
        Some((head, body)) => format!("with{head}) as ({body}){}", statements.next().unwrap_or_default()),
        None => first.to_owned(),
    };
    text + &limit.map(|limit| format!("\nlimit {limit}")).unwrap_or_default()
}
