//! Splitting scripts, and substituting variables.

use skep_syntax::{Splitter, split, substitute};

const SCRIPT: &str = r#"-- don't split; here
SELECT 'a;\';', `b;` -- nor; here
, "--" /* or; /* here; */ */;;
/* a comment */ dfs -ls /a/*; SET x=a\;b -- dropped
;
SET y=it's;
!ls --all;
SELECT 1-1"#;

#[test]
fn scripts_split_at_semicolons_outside_quotes_and_comments() {
    let pieces = split(SCRIPT);
    let expected = [
        (2, "SELECT 'a;\\';', `b;` -- nor; here\n, \"--\" /* or; /* here; */ */"),
        (4, "dfs -ls /a/*"),
        (4, "SET x=a;b"),
        (6, "SET y=it's"),
        (7, "!ls --all"),
        (8, "SELECT 1-1"),
    ];
    assert_eq!(Vec::from_iter(pieces.iter().map(|piece| (piece.line, piece.text.as_str()))), expected);
}

#[test]
fn a_script_may_arrive_in_any_parts() {
    for cut in 0..SCRIPT.len() {
        let mut splitter = Splitter::default();
        let mut pieces = [splitter.push(&SCRIPT[..cut]), splitter.push(&SCRIPT[cut..])].concat();
        pieces.extend(splitter.finish());
        assert_eq!(pieces, split(SCRIPT));
    }
}

#[test]
fn an_unclosed_comment_does_not_swallow_a_script_silently() {
    assert_eq!(split("SELECT 1; /* SELECT 2;")[1].text, "/*");
}

#[test]
fn variables_nest_and_unknown_ones_stay() {
    let variables = [("stage", "dev"), ("db_dev", "scratch"), ("loop", "${loop}")];
    let lookup = |name: &str| variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned());
    assert_eq!(substitute("'${db_${stage}}' ${x} ${", &lookup).unwrap(), "'scratch' ${x} ${");
    assert!(substitute("${loop}", &lookup).unwrap_err().message().contains("nested"));
    let large = |_: &str| Some("${a}".repeat(2) + &" ".repeat(1 << 20));
    assert!(substitute("${a}", &large).unwrap_err().message().contains("64 MB"));
}
