//! Files that no table describes.

use skep_formats::Format;
use skep_types::Result;

use crate::files::{format, printed, read, settings, write};
use crate::round_trip::sample;

/// The columns, and then the rows of all the files.
fn query(contents: &[&[u8]], options: &[(&str, &str)]) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..contents.len()).map(|at| folder.path().join(at.to_string())).collect();
    paths.iter().zip(contents).for_each(|(path, content)| std::fs::write(path, content).unwrap());
    let (format, columns) = Format::infer(&paths, &settings(options))?;
    let mut lines = vec![
        columns.iter().map(|column| format!("{}:{}", column.name, column.data_type)).collect::<Vec<_>>().join(","),
    ];
    paths.iter().try_for_each(|path| printed(path, &format, &columns).map(|rows| lines.extend(rows))).map(|()| lines)
}

#[test]
fn one_table_as_people_save_it() {
    let utf16: Vec<u8> =
        "\u{feff}id\tname\tprice\n1\ta,b\t1.5\n2\té\t\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let contents = [
        "id,name,price\n1,\"a,b\",1.5\n2,é,\n",
        "\u{feff}ID , Name,Price\r\n1,\"a,b\",1.5\r\n\r\n2,é,NA",
        "sep=;\nid;name;price\n1;a,b;1,5\n2;é;\n",
        "sep=\r\nid;name;price\r\n1;a,b;1,5\r\n2;é;\r\n",
        "Sales report\nmade today,,\n,,\nid,name,price\n1,\"a,b\",1.5\n,,\n2,é,\n",
        "# exported\nid|name|price|\n1|a,b|1.5|\n2|é||\n",
        "```csv\nid,name,price\n1,\"a,b\",$1.50\n2,é,\n```\n",
        "id;name;price\n1;a,b;1,5 €\n2;é;\n",
        "// exported\n{\"id\":1,\"name\":\"a,b\",\"price\":1.5}\n{\"id\":2,\"name\":\"é\",}\n",
        "{\"id\":1,\"Name\":\"a,b\",\"price\":1.5}\n\n{\"name\":\"\\u00e9\",\"id\":2}\n",
        "[\n {\"id\": 1, \"name\": \"a,b\", \"price\": 1.5},\n {\"id\": 2,\n \"name\": \"é\", \"price\": null}\n]",
    ];
    for content in contents.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        let expected = ["id:bigint,name:string,price:double", "1|a,b|1.5", "2|é|NULL"];
        assert_eq!(query(&[content], &[]).unwrap(), expected, "{}", content.escape_ascii());
    }
}

#[test]
fn only_unambiguous_values_get_a_type() {
    let content =
        b"zip;big;day;other;at;amount;on\n01234;12345678901234567890;2024-02-29;1.2.3;2024-01-01 10:30;1,2,3;TRUE\n";
    assert_eq!(
        query(&[content], &[]).unwrap(),
        [
            "zip:string,big:decimal(38,0),day:date,other:string,at:timestamp,amount:string,on:boolean",
            "01234|12345678901234567890|2024-02-29|1.2.3|2024-01-01 10:30:00|1,2,3|true"
        ]
    );
    assert_eq!(query(&[b"1,a\n2,b\n"], &[]).unwrap(), ["_c0:bigint,_c1:string", "1|a", "2|b"]);
    assert_eq!(query(&[b"x,a\n"], &[("skep.csv.header", "false")]).unwrap(), ["_c0:string,_c1:string", "x|a"]);
}

#[test]
fn numbers_as_spreadsheets_show_them() {
    let content = "us;eu;sign;address;day\n1,234.5;1.234,5;(2.5);192.168.100.200;2024/01/31\n7;1.000;\u{2212}1;100.100.100.100;\n";
    assert_eq!(
        query(&[content.as_bytes()], &[]).unwrap(),
        [
            "us:double,eu:double,sign:double,address:string,day:date",
            "1234.5|1234.5|-2.5|192.168.100.200|2024-01-31",
            "7.0|1000.0|-1.0|100.100.100.100|NULL"
        ]
    );
}

#[test]
fn other_columns_settle_the_decimal_mark() {
    let lines = |content: &str| query(&[content.as_bytes()], &[]).unwrap();
    assert_eq!(lines("a;b\n0,5;1.200\n"), ["a:double,b:bigint", "0.5|1200"]);
    assert_eq!(lines("a;b\n0,5;1,200\n"), ["a:double,b:double", "0.5|1.2"]);
    assert_eq!(lines("a;b\n0.5;1,200\n"), ["a:double,b:bigint", "0.5|1200"]);
    assert_eq!(lines("a;b\n0.5;1.200\n"), ["a:double,b:double", "0.5|1.2"]);
    assert_eq!(lines("a,b\n\"1,234,567\",\"1,200\"\n"), ["a:bigint,b:bigint", "1234567|1200"]);
    assert_eq!(lines("a,b\n１２．５,#DIV/0!\n1,2\n"), ["a:double,b:bigint", "12.5|NULL", "1.0|2"]);
    assert_eq!(lines("a,b\n$1,$1\n-$2,€2\n"), ["a:bigint,b:string", "1|$1", "-2|€2"]);
}

#[test]
fn dates_in_any_spelling() {
    let spellings = [
        ["2024-01-31", "2024-02-03T16:05:00"],
        ["2024/1/31", "2024.02.03 16:05"],
        ["31/01/2024", "03/02/2024 16:05:00.000"],
        ["1/31/2024", "2/3/2024 4:05 PM"],
        ["31.01.2024", "3.2.2024 16:05"],
        ["31-01-2024", "03-FEB-2024 16:05"],
        ["Wed, 31 Jan 2024", "February 3rd, 2024 at 4:05pm"],
        ["2024年1月31日", "Feb. 3, 2024, 16:05"],
    ];
    for [day, time] in spellings {
        for content in [format!("a,b\n\"{day}\",\"{time}\"\n"), format!(r#"{{"a":"{day}","b":"{time}"}}"#)] {
            let expected = ["a:date,b:timestamp", "2024-01-31|2024-02-03 16:05:00"];
            assert_eq!(query(&[content.as_bytes()], &[]).unwrap(), expected, "{content}");
        }
    }
}

#[test]
fn a_value_with_two_readings_needs_a_decision() {
    let cases = [
        ("a\n01/02/2024\n", "day or its month", ("skep.csv.date.order", "dmy"), "2024-02-01"),
        (r#"{"a":"01/02/2024"}"#, "day or its month", ("skep.csv.date.order", "mdy"), "2024-01-02"),
        ("a\n01/02/2024\n13/01/2024\n01/13/2024\n", "line 2", ("skep.csv.text.columns", "A"), "01/02/2024"),
        ("a\n15-Jan-24\n", "year of two digits", ("skep.csv.date.order", "dmy"), "2024-01-15"),
        ("a;b\n1.200;x\n", "decimal comma", ("skep.csv.decimal.mark", "comma"), "1200|x"),
        ("a,b\n\"1,200\",x\n", "decimal comma", ("skep.csv.decimal.mark", "point"), "1200|x"),
        ("a,b\n\"1,5\",x\n", "decimal comma", ("skep.csv.decimal.mark", "comma"), "1.5|x"),
        ("a;b;c\n0.5;0,5;1.200\n", "column c", ("skep.csv.text.columns", "c"), "0.5|0.5|1.200"),
        ("Order Date\n45306\n", "serial number", ("skep.csv.serial.dates", "order date"), "2024-01-15"),
        ("paid_at\n45621.5833333333\n", "serial number", ("skep.csv.serial.dates", "*"), "2024-11-25 14:00:00"),
        ("day\n45306\n", "serial number", ("skep.csv.serial.dates", "none"), "45306"),
    ];
    for (content, cause, setting, row) in cases {
        let refusal = query(&[content.as_bytes()], &[]).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(query(&[content.as_bytes()], &[setting]).unwrap()[1], row);
    }
    assert_eq!(query(&[b"salary,visits_per_day\n45306,45306\n"], &[]).unwrap()[1], "45306|45306");
}

#[test]
fn json_strings_that_stand_for_numbers() {
    let content = br#"{"n":"1","x":"2.50","zip":"01234","version":"1.10"}
{"n":2,"x":"n/a","zip":"12345","version":"1.9"}"#;
    assert_eq!(
        query(&[content], &[]).unwrap(),
        ["n:bigint,x:double,zip:string,version:string", "1|2.5|01234|1.10", "2|NULL|12345|1.9"]
    );
    assert_eq!(query(&[content], &[("skep.csv.text.columns", "*")]).unwrap()[1], "1|2.50|01234|1.10");
}

#[test]
fn plain_rows_of_units_and_totals_are_left_out() {
    for content in ["name,mass\n,kg\na,1.5\nb,2\nTotal,3.50\n", "name;mass\n-;[stone]\na;1,5\nb;2\nSumme:;3,5\n"] {
        assert_eq!(query(&[content.as_bytes()], &[]).unwrap(), ["name:string,mass:double", "a|1.5", "b|2.0"]);
    }
}

#[test]
fn doubtful_rows_of_units_and_totals_need_a_decision() {
    let content = b"name,mass\n,heavy\nTotal,1\nb,2\nTotal,4\n\n";
    let (units, totals) = ("skep.csv.units.row", "skep.csv.totals.row");
    let refusal = |options: &[(&str, &str)]| query(&[content], options).unwrap_err().to_string();
    assert!(refusal(&[]).contains("line 2: it looks like a row of units"));
    assert!(refusal(&[(units, "true")]).contains("line 5: it looks like a row of totals"));
    assert_eq!(
        query(&[content], &[(units, "true"), (totals, "true")]).unwrap(),
        ["name:string,mass:bigint", "Total|1", "b|2"]
    );
    assert_eq!(
        query(&[content], &[(units, "false"), (totals, "false")]).unwrap()[1..],
        ["NULL|heavy", "Total|1", "b|2", "Total|4"]
    );
}

#[test]
fn a_large_file_is_split_outside_its_quotes() {
    let notes = [("\"a\n1,b\"", "a\n1,b"), ("5\" nail", "5\" nail"), ("\"\"\"\n\"\"\"", "\"\n\""), ("x", "x")];
    let (mut content, mut expected) = ("\u{feff}\"n\",note\n".to_owned(), vec!["n:bigint,note:string".to_owned()]);
    let mut random = fastrand::Rng::with_seed(5);
    for n in 0..200_000 {
        let (written, read) = notes[random.usize(..notes.len())];
        content += &format!("{n},{written}\r\n");
        expected.push(format!("{n}|{read}"));
    }
    let with_totals = format!("{content}Total,0\n{}", "\n".repeat(600_000));
    assert!(query(&[with_totals.as_bytes()], &[("skep.csv.totals.row", "true")]).unwrap() == expected);

    let (folder, line) = (tempfile::tempdir().unwrap(), content.lines().count() + 1);
    let path = folder.path().join("rows");
    std::fs::write(&path, &content).unwrap();
    let (format, columns) = Format::infer(&[&path], &settings(&[])).unwrap();
    std::fs::write(&path, content + "late,x\n").unwrap();
    assert!(read(&path, &format, &columns).unwrap_err().to_string().contains(&format!("line {line}: column n")));
}

#[test]
fn json_as_python_writes_it() {
    let content = br#"{"x":NaN,"s":"NaN \" // ,}"}
// a remark
{"x":-Infinity}
{"x":1}"#;
    assert_eq!(
        query(&[content], &[]).unwrap(),
        ["x:double,s:string", r#"NaN|NaN " // ,}"#, "-Infinity|NULL", "1.0|NULL"]
    );
}

#[test]
fn files_are_united_by_column_name() {
    assert_eq!(
        query(&[b"a,b\n1,x\n", b"c;a\ny;2.5\n"], &[]).unwrap(),
        ["a:double,b:string,c:string", "1.0|x|NULL", "2.5|NULL|y"]
    );
    assert_eq!(
        query(&[br#"{"a":{"x":[1]},"b":1}"#, br#"{"a":{"y":true},"b":"two"}"#], &[]).unwrap(),
        ["a:struct<x:array<bigint>,y:boolean>,b:string", r#"{"x":[1],"y":null}|1"#, r#"{"x":null,"y":true}|two"#]
    );
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place() {
    let refusal = |content: &[u8]| query(&[content], &[]).unwrap_err().to_string();
    assert!(refusal(b"a,b\n1,2\n3,4\n5,6,7\n").contains("line 4: it has 3 fields"));
    assert!(refusal(b"a,b\n1,M\xfcller\n").contains("line 2: it is not UTF-8"));
    assert!(refusal(b"{\"a\":1}\n{\"a\":}\n").contains("line 2"));
    assert_eq!(query(&[b"a,b\n1,M\xfcller\n"], &[("skep.csv.encoding", "latin1")]).unwrap()[1], "1|Müller");
}

#[test]
fn self_describing_files() {
    for name in ["parquet", "orc", "avro"] {
        let (folder, (columns, rows)) = (tempfile::tempdir().unwrap(), sample(name, 50));
        let path = write(folder.path(), &format(name, &[]), &columns, &rows).unwrap();
        let (inferred, found) = Format::infer(&[&path], &settings(&[])).unwrap();
        assert_eq!(found[13..], columns[13..], "{name}");
        assert!(read(&path, &inferred, &found).unwrap() == rows, "{name}");
    }
}
