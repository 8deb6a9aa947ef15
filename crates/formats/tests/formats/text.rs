//! How the text SerDes read what they did not write.

use skep_formats::BLOCK_OFFSET;
use skep_types::{Arena, Value, Zone, text};

use crate::files::{columns, format, parse, read, read_some, write};

const COMMAS: (&str, &str) = ("field.delim", ",");

#[test]
fn short_long_and_malformed_rows() {
    let rows =
        parse(b"\xef\xbb\xbf1,a\r\n\r2\n+3.9,\\N,extra\n 4,b\xff\r", &format("textfile", &[COMMAS]), "n:int,s:string");
    assert_eq!(rows.unwrap(), ["1|a", "NULL|NULL", "2|NULL", "3|NULL", "NULL|b\u{fffd}"]);
}

#[test]
fn short_cuts_agree_with_the_general_parser() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut cell = || {
        (0..random.usize(..21))
            .map(|_| b"0123456789012345678901234567899..-+e /:"[random.usize(..39)])
            .collect::<Vec<u8>>()
    };
    let cells: Vec<_> = (0..20_000).map(|_| cell()).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [cells.join(&b'\n'), vec![b'\n']].concat()).unwrap();
    for name in [
        "tinyint",
        "int",
        "bigint",
        "double",
        "decimal(5,2)",
        "decimal(18,0)",
        "decimal(18,1)",
        "decimal(18,7)",
        "decimal(18,18)",
    ] {
        let columns = columns(&format!("n:{name}"));
        for (row, cell) in read(file.path(), &format("textfile", &[]), &columns).unwrap().iter().zip(&cells) {
            let expected = Value::from(text::parse(cell, &columns[0].data_type, &Zone::UTC, &Arena::new()));
            assert_eq!(row[0], expected, "{} as {name}", cell.escape_ascii());
        }
    }
}

#[test]
fn each_line_is_in_one_split_with_its_offset() {
    let mut random = fastrand::Rng::with_seed(6);
    for ending in ["\n", "\r\n", "\r"] {
        let (mut content, mut expected) = (format!("header{ending}"), Vec::new());
        for line in 0..250_000 {
            expected.push(vec![Value::Int(line % 10), Value::Int(content.len() as i128)]);
            let padding = if line == 99 { 1_200_000 } else { random.usize(..3) };
            content += &format!("{},{}{ending}", line % 10, "x".repeat(padding));
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        let format = format("textfile", &[COMMAS, ("skip.header.line.count", "1")]);
        assert!(read_some(file.path(), &format, &columns("n:int"), &[0, BLOCK_OFFSET], &[]).unwrap() == expected);
    }
}

#[test]
fn delimited_options() {
    let one = |content: &[u8], options: &[(&str, &str)], schema| {
        parse(content, &format("textfile", &[&[COMMAS], options].concat()), schema).unwrap()
    };
    assert_eq!(one(b"0,10\n", &[("serialization.null.format", "0")], "a:int,b:int"), ["NULL|10"]);
    assert_eq!(one(b"a,b,c\n", &[("serialization.last.column.takes.rest", "true")], "a:string,b:string"), ["a|b,c"]);
    assert_eq!(one(b"a\\,b\\n,c\\\n", &[("escape.delim", "\\")], "a:string,b:string"), ["a,b\n|c\\"]);
    assert_eq!(one(b"M\xfcller\x80\n", &[("serialization.encoding", "ISO8859_1")], "a:string"), ["Müller\u{80}"]);
    assert_eq!(one(b"a\xfeb\n", &[("field.delim", "-2")], "a:string,b:char(2)"), ["a|b "]);
    assert_eq!(
        one(b"t,0\n", &[("hive.lazysimple.extended_boolean_literal", "true")], "a:boolean,b:boolean"),
        ["true|false"]
    );
    assert_eq!(one(b"a\x031\x02a\x032\x02\\N\x033\x02b\n", &[], "m:map<string,int>"), [r#"{"a":1,"b":null}"#]);
    assert_eq!(
        one(
            b"1500,03/Feb/2001T04:05,2020-01-01 00:00:00\n",
            &[("timestamp.formats", "millis,dd/MMM/yyyy'T'HH:mm")],
            "a:timestamp,b:timestamp,c:timestamp"
        ),
        ["1970-01-01 00:00:01.5|2001-02-03 04:05:00|2020-01-01 00:00:00"]
    );
}

#[test]
fn open_csv() {
    let format = format("textfile/OpenCSVSerde", &[]);
    let rows = parse("\"x, y\",\"a \"\"b\"\"\"\n,C:\\dir\n7\n", &format, "a:string,b:string");
    assert_eq!(rows.unwrap(), ["x, y|a \"b\"", "|C:dir", "7|NULL"]);
    assert!(parse("\"open\n", &format, "a:string").unwrap_err().message().contains("does not end"));
    let (folder, columns) = (tempfile::tempdir().unwrap(), columns("a:string,b:string"));
    let rows = [vec![Value::text("\"q\", \\"), Value::text("")]];
    assert_eq!(read(&write(folder.path(), &format, &columns, &rows).unwrap(), &format, &columns).unwrap(), rows);
}

#[test]
fn regex() {
    let format = format("textfile/RegexSerDe", &[("input.regex", r"\<(\d+)\> (\w+)?")]);
    assert_eq!(parse("<1> a\n<2> \n<3> a b\n", &format, "n:int,s:string").unwrap(), ["1|a", "2|NULL", "NULL|NULL"]);
    assert!(parse("x\n", &format, "n:int").unwrap_err().message().contains("2 groups"));
}

#[test]
fn json() {
    let content = "{\"N\":\"7\",\"other\":[1],\"s\":{\"a\":1},\"m\":{\"1\":1.50}}\n{\"s\":\"\\u00e9\",\"n\":null}\n";
    let schema = "n:int,s:string,m:map<int,decimal(3,2)>";
    assert_eq!(parse(content, &format("jsonfile", &[]), schema).unwrap(), [r#"7|{"a":1}|{1:1.5}"#, "NULL|é|NULL"]);
    assert!(
        parse("{}\n{\"n\":\n", &format("jsonfile", &[]), schema)
            .unwrap_err()
            .message()
            .contains("at byte 3: invalid JSON")
    );
    let lenient = format("jsonfile", &[("ignore.malformed.json", "true"), ("mapping.n", "key")]);
    assert_eq!(parse("{\"key\":1}\noops\n", &lenient, "n:int").unwrap(), ["1", "NULL"]);
}
